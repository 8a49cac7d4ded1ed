"""The `pool` combiner."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from models.model import Probabilities, softmax


def logarithms(opinions: Sequence[Probabilities]) -> NDArray[np.float64]:
    return np.log(np.maximum(opinions, 1e-30))


class Pool(msgspec.Struct, frozen=True, tag="pool", tag_field="kind"):
    """A weighted sum of log-probabilities. With one member, this is temperature scaling."""

    weights: tuple[float, ...]

    @property
    def facts(self) -> dict[str, object]:
        """What the manifest tells of a combiner."""
        return {"weights": self.weights}

    def __call__(self, opinions: Sequence[Probabilities]) -> Probabilities:
        return softmax((logarithms(opinions) * np.reshape(self.weights, (-1, 1, 1))).sum(axis=0))
