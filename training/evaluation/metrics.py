"""Scores decisions against true labels. A true label that the model does not know counts as a mistake."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from schemas.manifest import Interval, LabelMetrics, Metrics
from schemas.message import Decision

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
    def of(cls, confidence: NDArray[np.float64], correct: NDArray[np.bool_ | np.float64], total: int) -> Self:
        """Rows of equal confidence are dispatched together. Shares are of `total` messages."""
        levels, level = np.unique(-confidence, return_inverse=True)
        rows = np.bincount(level).cumsum()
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


def dispatch_curve(decisions: Sequence[Decision], truth: Sequence[str]) -> Curve:
    """A message that is held back for anything but its confidence stays back at every threshold."""
    eligible = np.array([decision.review_reason in (None, "unsure") for decision in decisions])
    confidence, correct = _outcomes(decisions, truth)
    return Curve.of(confidence[eligible], correct[eligible], len(decisions))


def calibration_bins(decisions: Sequence[Decision], truth: Sequence[str]) -> list[Bin]:
    confidence, correct = _outcomes(decisions, truth)
    tenth = (confidence * _BINS).astype(int).clip(max=_BINS - 1)
    bins = [tenth == each for each in np.unique(tenth)]
    return [Bin(int(rows.sum()), int(correct[rows].sum()), float(confidence[rows].mean())) for rows in bins]


def confusion(decisions: Sequence[Decision], truth: Sequence[str]) -> Counter[tuple[str, str]]:
    """By true and then predicted label."""
    return Counter(zip(truth, (decision.label for decision in decisions), strict=True))


def score(decisions: Sequence[Decision], truth: Sequence[str]) -> Metrics:
    rows, pairs = len(truth), confusion(decisions, truth)
    actual, predicted = Counter(truth), Counter(decision.label for decision in decisions)
    labels = {
        label: _label_metrics(pairs[label, label], actual[label], predicted[label], rows)
        for label in sorted(actual | predicted)
    }
    correct = _outcomes(decisions, truth)[1]
    dispatched = np.array([not decision.review for decision in decisions])
    among_three = sum(
        label == decision.label or any(label == each.label for each in decision.candidates[:3])
        for decision, label in zip(decisions, truth, strict=True)
    )
    counts = {
        "accuracy": (int(correct.sum()), rows),
        "top3_accuracy": (among_three, rows),
        "auto_share": (int(dispatched.sum()), rows),
        "auto_accuracy": (int(correct[dispatched].sum()), int(dispatched.sum())),
    }
    shares = {name: hits / among for name, (hits, among) in counts.items() if among}
    macro_f1 = float(np.mean([label.f1 for label in labels.values()]))
    margin = _Z * _macro_f1_error(pairs)
    curve, bins = dispatch_curve(decisions, truth), calibration_bins(decisions, truth)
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
    )


def _outcomes(
    decisions: Sequence[Decision], truth: Sequence[str]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    correct = [decision.label == label for decision, label in zip(decisions, truth, strict=True)]
    return np.array([decision.confidence for decision in decisions]), np.array(correct)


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
