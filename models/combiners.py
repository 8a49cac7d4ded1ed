"""Ways to merge several members' probabilities into one opinion."""

from collections.abc import Sequence

import msgspec
import numpy as np

from models.model import Probabilities, softmax


class Pool(msgspec.Struct, frozen=True, tag="pool", tag_field="kind"):
    """A weighted sum of log-probabilities. With one member, this is temperature scaling."""

    weights: tuple[float, ...]

    def __call__(self, opinions: Sequence[Probabilities]) -> Probabilities:
        logs = np.log(np.maximum(opinions, 1e-30))
        return softmax((logs * np.reshape(self.weights, (-1, 1, 1))).sum(axis=0))


Combiner = Pool
