"""Scores decisions against true labels. A true label that the model does not know counts as a mistake."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from schemas.manifest import Interval, LabelMetrics, Metrics
from schemas.message import Decision
from schemas.register import NO_REGISTER, Register

TARGETS = (0.95, 0.97, 0.99)
_BINS = 10
_Z = 1.96  # 95% intervals
_RESAMPLES = 400


class Curve(NamedTuple):
    """What would be dispatched at each threshold, from the highest down."""

    confidence: NDArray[np.float64]
    rows: NDArray[np.int64]
    share: NDArray[np.float64]
    accuracy: NDArray[np.float64]

    @classmethod
    def of(
        cls,
        confidence: NDArray[np.float64],
        correct: NDArray[np.bool_ | np.float64],
        total: int,
        counted: NDArray[np.float64] | None = None,
    ) -> Self:
        """Rows of equal confidence are dispatched together. Shares are of `total` messages.

        `counted` is 0 for a row that only changes the outcome of a message which is dispatched already.
        """
        levels, level = np.unique(-confidence, return_inverse=True)
        rows = np.bincount(level, counted).cumsum().astype(np.int64)
        return cls(-levels, rows, rows / total, np.bincount(level, correct).cumsum() / rows)

    def widest(self, target: float) -> int | None:
        """The point that dispatches most while still at the target."""
        passing = np.flatnonzero(self.accuracy >= target)
        return int(passing[-1]) if len(passing) else None


class Bin(NamedTuple):
    """The decisions whose confidence falls in one tenth of its range."""

    rows: int
    hits: int
    confidence: float

    @property
    def interval(self) -> Interval:
        return wilson(self.hits, self.rows)


def wilson_lower_bound(share: ArrayLike, rows: ArrayLike, z: float) -> NDArray[np.float64]:
    """The least that the true share may be, at `z` standard errors, given the share seen in so many rows."""
    seen, slack = np.clip(share, 0, 1), z**2 / np.asarray(rows)
    error = np.sqrt(slack * seen * (1 - seen) + slack**2 / 4)
    return np.maximum((seen + slack / 2 - error) / (1 + slack), 0)


def wilson(hits: int, rows: int) -> Interval:
    least_right, least_wrong = wilson_lower_bound([hits / rows, 1 - hits / rows], rows, _Z).tolist()
    return least_right, 1 - least_wrong


def is_right(decisions: Sequence[Decision], truth: Sequence[str], register: Register) -> NDArray[np.bool_]:
    """Whether each decision's label is the true unit, or one above it."""
    return np.array(
        [register.covers(each.label, label) for each, label in zip(decisions, truth, strict=True)], bool
    )


def dispatch_curve(decisions: Sequence[Decision], truth: Sequence[str], register: Register) -> Curve:
    """A message that is held back for anything but its confidence stays back at every threshold."""
    eligible = np.array([decision.review_reason in (None, "unsure") for decision in decisions])
    confidence = np.array([decision.confidence for decision in decisions])
    return Curve.of(confidence[eligible], is_right(decisions, truth, register)[eligible], len(decisions))


def calibration_bins(decisions: Sequence[Decision], truth: Sequence[str]) -> list[Bin]:
    confidence, correct = _outcomes(decisions, truth)
    tenth = (confidence * _BINS).astype(int).clip(max=_BINS - 1)
    bins = [tenth == each for each in np.unique(tenth)]
    return [Bin(int(rows.sum()), int(correct[rows].sum()), float(confidence[rows].mean())) for rows in bins]


def confusion(decisions: Sequence[Decision], truth: Sequence[str]) -> Counter[tuple[str, str]]:
    """By true label, and then first candidate."""
    return Counter(zip(truth, (each.first_candidate.label for each in decisions), strict=True))


def score(decisions: Sequence[Decision], truth: Sequence[str], register: Register = NO_REGISTER) -> Metrics:
    rows, pairs = len(truth), confusion(decisions, truth)
    actual, predicted = Counter(truth), Counter(each.first_candidate.label for each in decisions)
    labels = {
        label: _label_metrics(pairs[label, label], actual[label], predicted[label], rows)
        for label in sorted(actual | predicted)
    }
    correct, right = _outcomes(decisions, truth)[1], is_right(decisions, truth, register)
    dispatched = np.array([not decision.review for decision in decisions])
    among_three = sum(
        label in _first_three(decision) for decision, label in zip(decisions, truth, strict=True)
    )
    counts = {
        "accuracy": (int(correct.sum()), rows),
        "top3_accuracy": (among_three, rows),
        "auto_share": (int(dispatched.sum()), rows),
        "auto_accuracy": (int(right[dispatched].sum()), int(dispatched.sum())),
    }
    if any(unit.parent for unit in register):
        counts |= _parent_counts(decisions, truth, register)
    shares = {name: hits / among for name, (hits, among) in counts.items() if among}
    macro_f1 = float(np.mean([label.f1 for label in labels.values()]))
    margin = _Z * _macro_f1_error(pairs)
    curve, bins = dispatch_curve(decisions, truth, register), calibration_bins(decisions, truth)
    widest = {str(target): curve.widest(target) for target in TARGETS}
    hindsight_share = {target: 0.0 if at is None else float(curve.share[at]) for target, at in widest.items()}
    return Metrics(
        rows=rows,
        accuracy=shares["accuracy"],
        macro_f1=macro_f1,
        auto_share=shares["auto_share"],
        auto_accuracy=shares.get("auto_accuracy"),
        escalated_share=float(np.mean([decision.decided_by == "ensemble" for decision in decisions])),
        calibration_error=sum(abs(each.confidence * each.rows - each.hits) for each in bins) / rows,
        labels=labels,
        top3_accuracy=shares["top3_accuracy"],
        intervals={name: wilson(*counts[name]) for name in shares}
        | {"macro_f1": (max(0.0, macro_f1 - margin), min(1.0, macro_f1 + margin))},
        hindsight_share=hindsight_share,
        review_reasons=dict(Counter(each.review_reason for each in decisions if each.review_reason)),
        parent_share=shares.get("parent_share"),
        parent_accuracy=shares.get("parent_accuracy"),
        top3_top_level=shares.get("top3_top_level"),
    )


def _first_three(decision: Decision) -> list[str]:
    return [each.label for each in (decision.first_candidate, *decision.candidates[1:3])]


def _parent_counts(
    decisions: Sequence[Decision], truth: Sequence[str], register: Register
) -> dict[str, tuple[int, int]]:
    to_parent, under_right_top = [], 0
    for decision, label in zip(decisions, truth, strict=True):
        # A parent with rows of its own can also be the first candidate for a message of one of its units.
        above = register.ancestors(decision.first_candidate.label) + register.ancestors(label)
        if not decision.review and decision.label in above:
            to_parent.append(register.covers(decision.label, label))
        under_right_top += register.top(label) in map(register.top, _first_three(decision))
    return {
        "parent_share": (len(to_parent), len(truth)),
        "parent_accuracy": (sum(to_parent), len(to_parent)),
        "top3_top_level": (under_right_top, len(truth)),
    }


def _outcomes(
    decisions: Sequence[Decision], truth: Sequence[str]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each first candidate's confidence, and whether it is the true label."""
    first = [decision.first_candidate for decision in decisions]
    correct = [each.label == label for each, label in zip(first, truth, strict=True)]
    return np.array([each.confidence for each in first]), np.array(correct)


def _label_metrics(hits: int, actual: int, predicted: int, rows: int) -> LabelMetrics:
    return LabelMetrics(
        rows=actual,
        precision=hits / max(predicted, 1),
        recall=hits / max(actual, 1),
        f1=2 * hits / (actual + predicted),
        specificity=1 - (predicted - hits) / (rows - actual) if rows > actual else None,
    )


def _macro_f1_error(pairs: Counter[tuple[str, str]]) -> float:
    """By the bootstrap. Drawing rows again is drawing the confusion matrix's cells, which are far fewer."""
    cells, counts = zip(*sorted(pairs.items()), strict=True)
    actual, predicted = np.unique(np.array(cells, dtype=object), return_inverse=True)[1].reshape(-1, 2).T
    size, random = max(actual.max(), predicted.max()) + 1, np.random.default_rng(0)
    scores = []
    for drawn in random.multinomial(pairs.total(), np.divide(counts, pairs.total()), _RESAMPLES):
        both = np.bincount(actual, drawn, size) + np.bincount(predicted, drawn, size)
        hits = np.bincount(actual, drawn * (actual == predicted), size)
        scores.append((2 * hits[both > 0] / both[both > 0]).mean())
    return float(np.std(scores))
