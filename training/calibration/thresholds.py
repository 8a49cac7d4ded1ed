"""Sets what goes to review, and how much of the traffic a cascade escalates."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from models.classifier import DIGITS
from models.model import Prediction, Probabilities
from training.evaluation.metrics import Curve, wilson_lower_bound

MARGIN = 1.28  # standard errors: the target holds with 90% confidence
# However well accuracy is known, the target must still hold on the next so many messages.
MOST_TRUSTED_ROWS = 1_000
ACCURACY_TOLERANCE = 0.0005  # what a cascade may give up against its full ensemble
DISPATCH_TOLERANCE = 0.005
# A few hundred rows show only some of the messages on which the members differ. In cross-validation
# over thousands, the ensemble went on gaining up to this share.
LEAST_ESCALATED, FEW_ROWS = 0.2, 2_000
LEAST_EVIDENCE = 10  # different messages


def _lowest_threshold(
    confidence: NDArray[np.float64], correct: NDArray[np.bool_ | np.float64], target: float
) -> float | None:
    """The lowest confidence at which the Wilson lower bound of accuracy still meets the target."""
    curve = Curve.of(confidence, correct, len(confidence))
    at_least = wilson_lower_bound(curve.accuracy, curve.rows.clip(max=MOST_TRUSTED_ROWS), MARGIN)
    point = curve._replace(accuracy=at_least).widest(target)
    return None if point is None else float(curve.confidence[point])


def proven_labels(targets: NDArray[np.int64], groups: NDArray[np.int32], labels: int) -> NDArray[np.bool_]:
    """Which labels have enough different messages for any to be dispatched to them."""
    different, _ = np.unique([targets, groups], axis=1)
    return np.bincount(different, minlength=labels) >= LEAST_EVIDENCE


def dispatchable_rows(
    held_out: Sequence[tuple[Prediction, NDArray[np.int64]]], proven: NDArray[np.bool_]
) -> tuple[Probabilities, NDArray[np.int64]]:
    """The probabilities and targets of the rows that nothing but low confidence could send to review."""
    probabilities = np.concatenate([prediction.probabilities for prediction, _ in held_out])
    off_topic = np.concatenate([prediction.off_topic for prediction, _ in held_out])
    kept = proven[probabilities.argmax(axis=1)] & ~off_topic
    return probabilities[kept], np.concatenate([targets for _, targets in held_out])[kept]


def review_threshold(probabilities: Probabilities, targets: NDArray[np.int64], target: float) -> float | None:
    """None when these rows cannot show that any threshold meets the target."""
    correct = probabilities.argmax(axis=1) == targets
    confidence = probabilities.max(axis=1).round(DIGITS)
    threshold = _lowest_threshold(confidence, correct, target)
    # Where every row passes, the least of their confidences is no evidence against a lower one.
    return min(threshold, target) if threshold is not None and threshold == confidence.min() else threshold


def escalation_share(first: Probabilities, full: Probabilities, target: float) -> float:
    """The smallest share that keeps the full ensemble's accuracy and dispatch share.

    The ensemble's probabilities stand in for the labels. The two differ on so few rows that true
    labels would make the answer jump with each one.
    """
    rows = np.arange(len(first))
    rank = first.max(axis=1).argsort().argsort()  # the least confident row has 0

    def quality(share: float) -> tuple[float, float]:
        merged = np.where((rank < share * len(rows))[:, None], full, first)
        confidence, correct = merged.max(axis=1), full[rows, merged.argmax(axis=1)]
        threshold = _lowest_threshold(confidence, correct, target)
        return correct.mean(), 0 if threshold is None else (confidence >= threshold).mean()

    best_accuracy, best_dispatch = quality(1)
    for percent in range(1, 100):
        accuracy, dispatch = quality(percent / 100)
        if accuracy >= best_accuracy - ACCURACY_TOLERANCE and dispatch >= best_dispatch - DISPATCH_TOLERANCE:
            return max(LEAST_ESCALATED if len(rows) < FEW_ROWS else 0, percent / 100)
    return 1.0
