"""Thresholds for rows that have dates."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from models.dispatch import Hierarchy
from models.model import Prediction
from models.store.folder import ModelFolder
from schemas.message import Message
from tests.support import toy
from training.calibration.held_out import HeldOut
from training.calibration.thresholds import fit_thresholds
from training.data.folds import Folds
from training.data.periods import days_of_rows, groups_by_period
from training.data.split import Dataset


def threshold(rows, wrong, dated=True):
    """Every other row has a confidence of 0.99 and is right. The rest have 0.8, and are wrong where asked."""
    number = np.arange(rows)
    prediction = Prediction.of(np.where(number[:, None] % 2, [0.8, 0.2], [0.99, 0.01]))
    targets = (number % 2 * wrong(number)).astype(int)
    held_out = HeldOut.of([prediction], targets, Hierarchy("ab"), number + 1 if dated else None)
    return fit_thresholds(held_out, "ab", (), 0.95).review_below


@pytest.mark.parametrize("rows", [800, 10_000])
def test_mistakes_in_the_latest_rows_raise_the_threshold(rows):
    def lately(number):
        return (number > 0.8 * rows) & (number % 8 == 1)

    assert threshold(rows, lately, dated=False) == 0.8
    assert threshold(rows, lately) == 0.99


def test_mistakes_of_long_ago_do_not():
    assert threshold(10_000, lambda number: number < 3000) == 0.8


def test_however_many_rows_there_are_some_room_is_kept_for_change():
    assert threshold(50_000, lambda number: number % 24 == 1, dated=False) == 0.8  # 95.8% right
    assert threshold(50_000, lambda number: number % 24 == 1) == 0.99


def test_a_row_from_the_stream_is_dated_by_its_time():
    now = datetime(2025, 3, 1, 12, tzinfo=UTC)
    days = days_of_rows(["2020-01-01", "", ""], [0, now.timestamp(), 0])
    assert days.tolist() == [date(2020, 1, 1).toordinal(), now.toordinal(), 0]


@pytest.mark.parametrize("written", [["2020-01-01"] * 4, ["2020-01-01", "2020-01-02", "", ""]])
def test_one_date_or_only_a_few_do_not_count(written):
    assert not days_of_rows(written, [0] * 4).any()


def test_folds_are_periods_and_a_new_department_is_in_all_of_them():
    targets = np.array([0, 1] * 45 + [2] * 10)
    rows = Dataset([Message("")] * 100, targets, np.arange(100))
    folds = list(Folds(groups_by_period(rows, np.arange(100) + 1)))
    old = [[row for row in fold.held_out if row < 90] for fold in folds]
    assert old[:2] == [list(range(80, 90)), list(range(60, 80))]
    assert all(2 in targets[fold.fitted] for fold in folds)


@pytest.mark.parametrize("balance", [False, True])  # sampling rules out cross-validation
def test_training_sets_thresholds_on_the_latest_rows_and_still_learns_from_them(train_toy, balance):
    rows = toy.rows(1700) + toy.rows(300, seed=1, noise=0.3)
    dated = [row | {"date": f"{date(2020, 1, 1) + timedelta(n):%Y%m%d}"} for n, row in enumerate(rows)]
    plain, latest = (
        ModelFolder(train_toy({"kind": "linear"}, each, balance=balance, threshold_rows=300)).manifest()
        for each in (rows, dated)
    )
    assert (latest.rows, latest.label_rows) == (plain.rows, plain.label_rows)
    assert latest.threshold_evidence.since and not plain.threshold_evidence.since
    assert plain.threshold_evidence.share_by_target["0.9"] > 0.9
    assert latest.threshold_evidence.share_by_target["0.9"] < 0.5
