"""The `vote` combiner: E3W's GreedySoup vote, sections 3.3, 3.4 and 4.2.5 of that paper.

A member's vote weighs Y for a label that it is best at, and X for any other. The paper gives no
confidence, so that comes from a pool of the members' probabilities. Its second tie rule leaves
ties between two experts, or none, open: the pool settles those.
"""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from models.combiners.pool import Pool, put_first
from models.model import Probabilities
from schemas.recipe import Ties


class Vote(msgspec.Struct, frozen=True, tag="vote", tag_field="kind"):
    experts: tuple[int, ...]  # by label: the member that is best at it
    x: int
    y: int
    ties: Ties
    confidence: Pool

    @property
    def facts(self) -> dict[str, object]:
        return {"experts": self.experts, "x": self.x, "y": self.y}

    def __call__(self, opinions: Sequence[Probabilities]) -> Probabilities:
        pooled = self.confidence(opinions)
        return put_first(pooled, self._winners(opinions, pooled))

    def _winners(self, opinions: Sequence[Probabilities], pooled: Probabilities) -> NDArray[np.int64]:
        votes = np.argmax(opinions, axis=2)[:, :, None] == np.arange(len(self.experts))  # member, row, label
        is_expert = np.arange(len(opinions))[:, None, None] == np.array(self.experts)
        weights = (votes * np.where(is_expert, self.y, self.x)).sum(axis=0)
        tied = weights == weights.max(axis=1, keepdims=True)
        if self.ties == "first-label":
            return tied.argmax(axis=1)
        # A probability is at most 1, so an expert's vote comes first and the pool settles the rest.
        preference = np.where((votes & is_expert).any(axis=0), 2, 0) + pooled
        return np.where(tied, preference, -1).argmax(axis=1)
