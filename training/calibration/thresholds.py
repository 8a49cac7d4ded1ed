"""Sets what goes to review."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from math import ceil

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from models.dispatch import Hierarchy, Thresholds
from training.calibration.held_out import HeldOut
from training.evaluation.metrics import Curve, wilson_lower_bound

MARGIN = 1.28  # standard errors: the target holds with 90% confidence
MOST_TRUSTED_ROWS = 5_000  # so that some margin remains, however many rows there are
LEAST_CONFIDENCE = 0.5  # below it, the model itself expects to be wrong
CLEARLY = 0.01  # the chance of so many mistakes, for a department that does meet the target
# Where rows have dates:
LATEST_SHARE, LEAST_RECENT_ROWS = 0.2, 1_000
RESERVE = 0.3  # of the mistakes that the target allows, kept for what will have changed by next year

LEAST_EVIDENCE = 10  # different messages


def proven_labels(targets: NDArray[np.int64], groups: NDArray[np.int32], labels: int) -> NDArray[np.bool_]:
    """Which labels have enough different messages for any to be dispatched to them."""
    return _different_messages(targets, groups, labels) >= LEAST_EVIDENCE


def unproven_units(
    targets: NDArray[np.int64], groups: NDArray[np.int32], hierarchy: Hierarchy
) -> tuple[str, ...]:
    """A parent counts the messages of every unit under it."""
    messages = hierarchy.covers @ _different_messages(targets, groups, len(hierarchy.labels))
    return tuple(compress(hierarchy.units, messages < LEAST_EVIDENCE))


def _different_messages(
    targets: NDArray[np.int64], groups: NDArray[np.int32], labels: int
) -> NDArray[np.int64]:
    different, _ = np.unique([targets, groups], axis=1)
    return np.bincount(different, minlength=labels)


def recent_rows(rows: HeldOut) -> HeldOut:
    """Those that thresholds are set on. Without dates, all."""
    return rows.latest(max(LEAST_RECENT_ROWS, ceil(LATEST_SHARE * len(rows)))) if rows.dated else rows


def fit_thresholds(
    rows: HeldOut, units: Sequence[str], unproven: tuple[str, ...], target: float
) -> Thresholds:
    """One threshold for all departments, and a stricter one for any that is then clearly under the target."""
    loosest = Thresholds(LEAST_CONFIDENCE, unproven)
    if (review_below := _review_threshold(rows, loosest.of(units), target)) is not None:
        stricter = _stricter_thresholds(rows, units, Thresholds(review_below, unproven), target)
        return Thresholds(review_below, unproven, stricter)

    # The rest may meet the target without the departments that miss it.
    stricter = _stricter_thresholds(rows, units, loosest, target)
    review_below = _review_threshold(rows, replace(loosest, stricter=stricter).of(units), target)
    if review_below is None:
        return Thresholds(None, unproven)
    stricter = {unit: own for unit, own in stricter.items() if own is None or own > review_below}
    return Thresholds(review_below, unproven, stricter)


def _review_threshold(rows: HeldOut, least: NDArray[np.float64], target: float) -> float | None:
    """None when these rows cannot show that any threshold meets the target."""
    recent = recent_rows(rows).curve(least)
    bounds = [_with_margin(recent)]
    if rows.dated:
        # The margin shrinks as rows are added, but a year's change does not.
        bounds.append(recent._replace(accuracy=1 - (1 - recent.accuracy) / (1 - RESERVE)))
        # In a small file, the recent rows go far back, and could hide a change in the very latest.
        bounds.append(rows.latest(ceil(LATEST_SHARE * len(rows))).curve(least))
    threshold = LEAST_CONFIDENCE
    for curve in bounds:
        if (point := curve.widest(target)) is None:
            return None
        lowest = float(curve.confidence[point])
        # Where every row passes, the least of their confidences is no evidence against a lower one.
        threshold = max(threshold, min(lowest, target) if point == len(curve.rows) - 1 else lowest)
    return threshold


def _stricter_thresholds(
    rows: HeldOut, units: Sequence[str], usual: Thresholds, target: float
) -> dict[str, float | None]:
    sent_to, confidence, right = recent_rows(rows).dispatched(usual.of(units))
    stricter = {}
    for unit in np.unique(sent_to).tolist():
        own = sent_to == unit
        if binom.cdf(right[own].sum(), own.sum(), target) < CLEARLY:
            stricter[units[unit]] = lowest_threshold(Curve.of(confidence[own], right[own], len(rows)), target)
    return stricter


def _with_margin(curve: Curve) -> Curve:
    """The Wilson lower bound of its accuracy."""
    trusted = curve.rows.clip(max=MOST_TRUSTED_ROWS)
    return curve._replace(accuracy=wilson_lower_bound(curve.accuracy, trusted, MARGIN))


def lowest_threshold(curve: Curve, target: float) -> float | None:
    point = _with_margin(curve).widest(target)
    return None if point is None else float(curve.confidence[point])
