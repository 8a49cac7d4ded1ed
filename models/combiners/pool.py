"""The `pool` combiner. It also gives the confidence where another rule picks the label."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from models.model import Probabilities, softmax

_LEAD = 1.001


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


class WithPrior(msgspec.Struct, frozen=True, tag="with-prior", tag_field="kind"):
    """A member fitted on a balanced sample picks the label. Confidence allows for the real shares."""

    shares: tuple[float, ...]
    pool: Pool  # of the member and the shares

    def __call__(self, opinions: Sequence[Probabilities]) -> Probabilities:
        (opinion,) = opinions
        pooled = self.pool([opinion, np.broadcast_to(self.shares, opinion.shape)])
        return put_first(pooled, opinion.argmax(axis=1))


def put_first(probabilities: Probabilities, winners: NDArray[np.int64]) -> Probabilities:
    """Each winner keeps its probability, and its rivals are levelled just enough to fall below it.

    No label can lead with less than an even share, so that is the least a winner gets.
    """
    labels = probabilities.shape[1]
    won = np.arange(labels) == winners[:, None]
    own = np.maximum(probabilities[won], _LEAD / labels)[:, None]
    rivals = np.where(won, 0, probabilities + 1e-30)
    rivals *= (1 - own) / rivals.sum(axis=1, keepdims=True)
    level = (1 - own) / (labels - 1)
    excess = np.maximum(rivals.max(axis=1, keepdims=True) - level, 1e-30)
    kept = np.minimum((own / _LEAD - level) / excess, 1)
    return np.where(won, own, level + kept * (rivals - level))
