"""Records what a version's thresholds rest on, so that `train` can say why it dispatches so little."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from models.dispatch import Thresholds
from schemas.manifest import Obstacle, ThresholdEvidence
from training.calibration.held_out import HeldOut
from training.calibration.thresholds import LEAST_CONFIDENCE, fit_thresholds, recent_rows
from training.data.periods import NO_DAY

_TARGETS = (0.6, 0.7, 0.8, 0.9, 0.95, 0.97, 0.99)
_MUCH = 0.2  # of the rows
_FEW_ROWS = 100


def threshold_evidence(
    rows: HeldOut, units: Sequence[str], thresholds: Thresholds, target: float, tiny_share: float
) -> ThresholdEvidence:
    """`tiny_share` of the labelled rows have too little evidence for their unit, and for any above it."""
    recent = recent_rows(rows)

    def share_at(other: float) -> float:
        sent_to, *_ = recent.dispatched(fit_thresholds(rows, units, thresholds.unproven, other).of(units))
        return len(sent_to) / max(len(recent), 1)

    is_met = thresholds.review_below is not None
    return ThresholdEvidence(
        held_out=len(rows),
        rows=len(recent),
        since=str(date.fromordinal(recent.days[recent.days != NO_DAY].min())) if rows.dated else None,
        share_by_target={str(other): share_at(other) for other in _TARGETS},
        obstacle=None if is_met else _obstacle(rows, units, thresholds.unproven, target, tiny_share),
    )


def _obstacle(
    rows: HeldOut, units: Sequence[str], unproven: tuple[str, ...], target: float, tiny_share: float
) -> Obstacle:
    if tiny_share >= _MUCH:
        return "tiny_labels"
    undated = replace(rows, days=np.full_like(rows.days, NO_DAY))
    if fit_thresholds(undated, units, unproven, target).review_below is not None:
        return "latest_rows"
    curve = rows.curve(Thresholds(LEAST_CONFIDENCE, unproven).of(units))
    without_margin = curve.widest(target)
    if len(rows) < _FEW_ROWS or (without_margin is not None and curve.share[without_margin] >= _MUCH):
        return "few_rows"
    return "mistakes"
