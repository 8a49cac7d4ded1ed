"""From probabilities to decisions: the likeliest unit, a unit above it, or a person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from models.model import Prediction, Probabilities
from schemas.errors import PaidanError
from schemas.message import Candidate, Decision
from schemas.register import NO_REGISTER, Register

CANDIDATES = 3
DIGITS = 4


class Hierarchy:
    """The units that a message can be dispatched to: a model's labels, and then their parents."""

    def __init__(
        self, labels: Sequence[str], register: Register = NO_REGISTER, rows: Mapping[str, int] | None = None
    ) -> None:
        """`rows` counts those that each label was learnt from."""
        catch_alls = register.catch_alls(labels, rows or {})
        lines = [
            [label, *(unit for unit in register.ancestors(label) if unit not in catch_alls)]
            for label in labels
        ]
        self.labels = tuple(labels)
        self.units = tuple(dict.fromkeys([*labels, *(unit for line in lines for unit in line)]))
        position, depth = {unit: n for n, unit in enumerate(self.units)}, max(map(len, lines))
        # Each label's line leads up from itself. A short one repeats its last unit.
        padded = [line + line[-1:] * (depth - len(line)) for line in lines]
        self._lines = np.array([[position[unit] for unit in line] for line in padded])
        self.covers = np.zeros((len(self.units), len(labels)), bool)  # the label is that unit, or under it
        self.covers[self._lines, np.arange(len(labels))[:, None]] = True

    def lines(self, probabilities: Probabilities) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """For each message, its first candidate and the units above it, with the confidence in each."""
        units = self._lines[probabilities.argmax(axis=1)]
        return units, (self.covers[units] * probabilities[:, None]).sum(axis=2).round(DIGITS)


@dataclass(frozen=True)
class Thresholds:
    review_below: float | None  # None sends everything to review
    unproven: tuple[str, ...] = ()  # units with too few rows to dispatch to
    stricter: Mapping[str, float | None] = field(default_factory=dict)  # of units that missed the target

    def of(self, units: Sequence[str]) -> NDArray[np.float64]:
        """The least confidence at which each unit is dispatched to."""
        own = dict(self.stricter) | dict.fromkeys(self.unproven)
        least = (own.get(unit, self.review_below) for unit in units)
        return np.array([np.inf if each is None else each for each in least])


class DispatchRule:
    def __init__(self, hierarchy: Hierarchy, thresholds: Thresholds) -> None:
        self._hierarchy, self._least = hierarchy, thresholds.of(hierarchy.units)
        self._usual = np.inf if thresholds.review_below is None else thresholds.review_below
        self._names = np.array(hierarchy.units, dtype=object)
        self._unproven = np.isin(self._names, thresholds.unproven)

    def decisions(self, prediction: Prediction) -> list[Decision]:
        probabilities = prediction.probabilities
        if not np.isfinite(probabilities).all():
            raise PaidanError("The model gave a probability that is not a number, so nothing was decided.")
        ranked = np.argsort(-probabilities, axis=1, kind="stable")[:, :CANDIDATES]
        ranked_confidence = np.take_along_axis(probabilities, ranked, axis=1).round(DIGITS)
        candidates = [
            tuple(map(Candidate, names, sure))
            for names, sure in zip(self._names[ranked].tolist(), ranked_confidence.tolist(), strict=True)
        ]

        units, confidence = self._hierarchy.lines(probabilities)
        sure = confidence >= self._least[units]
        held_back = ((confidence >= self._usual) & ~self._unproven[units]).any(axis=1)
        reasons = np.select(
            [prediction.off_topic, sure.any(axis=1), self._unproven[ranked[:, 0]], held_back],
            ["off_topic", "", "little_evidence", "under_target"],
            "unsure",
        )
        lowest_sure = np.arange(len(units)), sure.argmax(axis=1)
        in_review = reasons != ""
        labels = self._names[np.where(in_review, ranked[:, 0], units[lowest_sure])]
        confidences = np.where(in_review, ranked_confidence[:, 0], confidence[lowest_sure])
        columns = labels.tolist(), confidences.tolist(), candidates, reasons.tolist()
        return [
            Decision(label, sureness, bool(reason), top, by, summary, reason or None)
            for label, sureness, top, reason, by, summary in zip(
                *columns, prediction.decided_by, prediction.summaries, strict=True
            )
        ]
