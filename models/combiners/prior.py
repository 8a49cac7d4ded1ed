"""Calibration for a member that was fitted on a balanced sample."""

from collections.abc import Sequence

import msgspec
import numpy as np

from models.combiners.pool import Pool
from models.combiners.winners import put_first
from models.model import Probabilities


class WithPrior(msgspec.Struct, frozen=True, tag="with-prior", tag_field="kind"):
    """The member picks the label as if all were equally common. Confidence allows for the real shares."""

    shares: tuple[float, ...]
    pool: Pool  # of the member and the shares

    def __call__(self, opinions: Sequence[Probabilities]) -> Probabilities:
        (opinion,) = opinions
        pooled = self.pool([opinion, np.broadcast_to(self.shares, opinion.shape)])
        return put_first(pooled, opinion.argmax(axis=1))
