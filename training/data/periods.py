"""Places labelled rows in time, so that thresholds can be set for the messages still to come."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from training.data.folds import FOLDS
from training.data.split import Dataset
from training.reading.dates import days_of

Days = NDArray[np.int64]  # as ordinals
NO_DAY = 0  # it counts as earlier than any


def days_of_rows(written: Sequence[str], times: Sequence[float]) -> Days:
    """A row from a file has a written date, and one from the stream has a time.

    All are NO_DAY unless most rows have a day, and not all the same one, as an export's own date would be.
    """
    found = [
        datetime.fromtimestamp(time, UTC).date() if time else day
        for day, time in zip(days_of(written), times, strict=True)
    ]
    days = np.array([day.toordinal() if day else NO_DAY for day in found], np.int64)
    known = days[days != NO_DAY]
    return days if 2 * len(known) > len(days) and known.min() < known.max() else np.full_like(days, NO_DAY)


def groups_by_period(rows: Dataset, days: Days) -> NDArray[np.int32]:
    """The same groups, numbered so that each of `Folds` is a period, the latest first.

    A model is then scored on a time that it has not seen.
    """
    latest_first = np.argsort(-days, kind="stable")
    dated = latest_first[days[latest_first] != NO_DAY]
    periods = _equal_parts(len(dated))
    for target in np.unique(rows.targets[dated]):
        own = rows.targets[dated] == target
        # A department that is new, or was exported later, must not be missing from a fold's fitting rows.
        if np.bincount(periods[own]).max() > own.sum() / 2:
            periods[own] = _equal_parts(int(own.sum()))
    fold_of_group = np.arange(rows.groups.max() + 1, dtype=np.int32) % FOLDS
    fold_of_group[rows.groups[dated]] = periods
    return rows.groups * FOLDS + fold_of_group[rows.groups]


def _equal_parts(rows: int) -> NDArray[np.int64]:
    return np.arange(rows) * FOLDS // rows
