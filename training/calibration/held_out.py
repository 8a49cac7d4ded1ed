"""What any threshold would do with rows that the members were not fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from models.dispatch import Hierarchy
from models.model import Prediction
from training.data.periods import NO_DAY, Days
from training.evaluation.metrics import Curve


@dataclass(frozen=True)
class HeldOut:
    """A row for each message, and a column for each step up from its first candidate."""

    units: NDArray[np.int64]
    confidence: NDArray[np.float64]
    right: NDArray[np.bool_]
    off_topic: NDArray[np.bool_]
    days: Days

    @classmethod
    def of(
        cls,
        predictions: Sequence[Prediction],
        targets: NDArray[np.int64],
        hierarchy: Hierarchy,
        days: Days | None = None,
    ) -> Self:
        units, confidence = hierarchy.lines(np.concatenate([each.probabilities for each in predictions]))
        off_topic = np.concatenate([each.off_topic for each in predictions])
        days = np.full(len(units), NO_DAY) if days is None else days
        return cls(units, confidence, hierarchy.covers[units, targets[:, None]], off_topic, days)

    def __len__(self) -> int:
        return len(self.units)

    @property
    def dated(self) -> bool:
        return bool((self.days != NO_DAY).any())

    def latest(self, count: int) -> Self:
        """At least so many rows, in whole days."""
        kept = self.days >= np.sort(self.days)[-count:][0]
        return type(self)(**{name: column[kept] for name, column in vars(self).items()})

    def dispatched(
        self, least: NDArray[np.float64]
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.bool_]]:
        """Each dispatch's unit, confidence and rightness, given each unit's least confidence."""
        sure = self._sure(least)
        rows = np.flatnonzero(sure.any(axis=1))
        lowest = rows, sure[rows].argmax(axis=1)
        return self.units[lowest], self.confidence[lowest], self.right[lowest]

    def curve(self, least: NDArray[np.float64]) -> Curve:
        """As the threshold falls, a message is first sent to its highest unit, and then moves down."""
        sure = self._sure(least)
        was_sent, was_right = np.zeros(len(self), bool), np.zeros(len(self))
        moves = []
        for step in reversed(range(sure.shape[1])):
            rows = sure[:, step]
            moves.append(
                [self.confidence[rows, step], ~was_sent[rows], self.right[rows, step] - was_right[rows]]
            )
            was_sent[rows], was_right[rows] = True, self.right[rows, step]
        confidence, more_sent, more_right = np.concatenate(moves, axis=1)
        return Curve.of(confidence, more_right, len(self), more_sent)

    def _sure(self, least: NDArray[np.float64]) -> NDArray[np.bool_]:
        return (self.confidence >= least[self.units]) & ~self.off_topic[:, None]
