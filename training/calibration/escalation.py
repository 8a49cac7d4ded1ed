"""Sets how much of the traffic a cascade escalates."""

import numpy as np
from numpy.typing import NDArray

from models.model import Probabilities
from training.calibration.thresholds import lowest_threshold
from training.evaluation.metrics import Curve

# What a cascade may give up against its full ensemble: in expectation, and on the rows' own labels.
ACCURACY_TOLERANCE, DISPATCH_TOLERANCE = 0.0005, 0.005
OBSERVED_DISPATCH_TOLERANCE = 0.01
# A few hundred rows show only some of the messages on which the members differ. In cross-validation
# over thousands, the ensemble went on gaining up to this share.
LEAST_ESCALATED, FEW_ROWS = 0.2, 2_000


def escalation_share(
    first: Probabilities, full: Probabilities, targets: NDArray[np.int64], target: float
) -> float:
    """The smallest share that keeps the full ensemble's accuracy and dispatch share.

    The two differ on so few rows that labels alone would make the answer jump with each one, so the
    ensemble's probabilities stand in for them. They flatter noisy data, so dispatch must hold on both.
    """
    rows = np.arange(len(first))
    rank = first.max(axis=1).argsort().argsort()  # the least confident row has 0

    def dispatched(confidence: NDArray[np.float64], correct: NDArray[np.float64]) -> float:
        threshold = lowest_threshold(Curve.of(confidence, correct, len(rows)), target)
        return 0 if threshold is None else float((confidence >= threshold).mean())

    def quality(share: float) -> NDArray[np.float64]:
        merged = np.where((rank < share * len(rows))[:, None], full, first)
        confidence, chosen = merged.max(axis=1), merged.argmax(axis=1)
        expected, observed = full[rows, chosen], (chosen == targets).astype(float)
        return np.array([expected.mean(), dispatched(confidence, expected), dispatched(confidence, observed)])

    least = quality(1) - [ACCURACY_TOLERANCE, DISPATCH_TOLERANCE, OBSERVED_DISPATCH_TOLERANCE]
    for percent in range(1, 100):
        if (quality(percent / 100) >= least).all():
            return max(LEAST_ESCALATED if len(rows) < FEW_ROWS else 0, percent / 100)
    return 1.0
