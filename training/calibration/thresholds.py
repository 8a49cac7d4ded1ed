"""Fits confidence and the two thresholds, on rows that the members were not fitted on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from models.classifier import DIGITS
from models.combiners import Pool
from models.combiners.prior import WithPrior
from models.model import Prediction, Probabilities

MARGIN = 1.28  # standard errors: the target holds with 90% confidence
# However well accuracy is known, the target must still hold on the next so many messages.
MOST_TRUSTED_ROWS = 1_000
ACCURACY_TOLERANCE = 0.0005  # what a cascade may give up against its full ensemble
DISPATCH_TOLERANCE = 0.005
# A few hundred rows show only some of the messages on which the members differ. In cross-validation
# over thousands, the ensemble went on gaining up to this share.
LEAST_ESCALATED, FEW_ROWS = 0.2, 2_000
LEAST_EVIDENCE = 10  # different messages that a department needs, for any to be dispatched to it


def fit_pool(
    opinions: Sequence[Probabilities], targets: NDArray[np.int64], even: float, spread: float
) -> Pool:
    """The likeliest weights, drawn towards `even` so that a few rows cannot make them extreme."""

    def cost(logs: NDArray[np.float64]) -> float:
        merged = Pool(tuple(even * np.exp(logs)))(opinions)
        likelihood = np.log(merged[np.arange(len(targets)), targets] + 1e-12).sum()
        return float(((logs / spread) ** 2).sum() / 2 - likelihood)

    logs = minimize(cost, np.zeros(len(opinions)), method="L-BFGS-B", bounds=[(-5, 5)] * len(opinions)).x
    return Pool(tuple((even * np.exp(logs)).tolist()))


def fit_with_prior(
    opinion: Probabilities, targets: NDArray[np.int64], unsampled: NDArray[np.int64]
) -> WithPrior:
    """For a member fitted on a balanced sample of rows whose targets were `unsampled`."""
    counts = np.bincount(unsampled, minlength=opinion.shape[1]) + 1
    shares = counts / counts.sum()
    pool = fit_pool([opinion, np.broadcast_to(shares, opinion.shape)], targets, even=1, spread=1)
    return WithPrior(tuple(shares.tolist()), pool)


def _dispatchable(
    confidence: NDArray[np.float64], correct: NDArray[np.floating], target: float
) -> float | None:
    """The lowest confidence at which the Wilson lower bound of accuracy still meets the target."""
    levels, level = np.unique(-confidence, return_inverse=True)
    rows = np.bincount(level).cumsum()
    accuracy = np.bincount(level, correct).cumsum() / rows
    slack = MARGIN**2 / rows.clip(max=MOST_TRUSTED_ROWS)
    error = np.sqrt(slack * (accuracy * (1 - accuracy)).clip(0) + slack**2 / 4)
    passing = levels[(accuracy + slack / 2 - error) / (1 + slack) >= target]
    return float(-passing[-1]) if len(passing) else None


def proven_labels(targets: NDArray[np.int64], groups: NDArray[np.int32], labels: int) -> NDArray[np.bool_]:
    different, _ = np.unique([targets, groups], axis=1)
    return np.bincount(different, minlength=labels) >= LEAST_EVIDENCE


def dispatchable_rows(
    judged: Sequence[tuple[Prediction, NDArray[np.int64]]], proven: NDArray[np.bool_]
) -> tuple[Probabilities, NDArray[np.int64]]:
    """The opinions and targets of the rows that nothing but low confidence could send to review."""
    probabilities = np.concatenate([prediction.probabilities for prediction, _ in judged])
    off_topic = np.concatenate([prediction.off_topic for prediction, _ in judged])
    kept = proven[probabilities.argmax(axis=1)] & ~off_topic
    return probabilities[kept], np.concatenate([targets for _, targets in judged])[kept]


def review_threshold(probabilities: Probabilities, targets: NDArray[np.int64], target: float) -> float | None:
    """None when these rows cannot show that any threshold meets the target."""
    correct = probabilities.argmax(axis=1) == targets
    confidence = probabilities.max(axis=1).round(DIGITS)
    threshold = _dispatchable(confidence, correct.astype(np.float64), target)
    # Where every row passes, the least of their confidences is no evidence against a lower one.
    return min(threshold, target) if threshold is not None and threshold == confidence.min() else threshold


def escalation_share(first: Probabilities, full: Probabilities, target: float) -> float:
    """The smallest share that keeps the full ensemble's accuracy and dispatch share.

    The ensemble's probabilities stand in for the labels. The two differ on so few rows that true
    labels would make the answer jump with each one.
    """
    rows = np.arange(len(first))
    rank = first.max(axis=1).argsort().argsort()

    def quality(share: float) -> tuple[float, float]:
        merged = np.where((rank < share * len(rows))[:, None], full, first)
        confidence, correct = merged.max(axis=1), full[rows, merged.argmax(axis=1)]
        threshold = _dispatchable(confidence, correct, target)
        return correct.mean(), 0 if threshold is None else (confidence >= threshold).mean()

    best_accuracy, best_dispatch = quality(1)
    for percent in range(1, 100):
        accuracy, dispatch = quality(percent / 100)
        if accuracy >= best_accuracy - ACCURACY_TOLERANCE and dispatch >= best_dispatch - DISPATCH_TOLERANCE:
            return max(LEAST_ESCALATED if len(rows) < FEW_ROWS else 0, percent / 100)
    return 1.0
