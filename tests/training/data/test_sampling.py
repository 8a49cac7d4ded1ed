import numpy as np
import pytest

from models.store.folder import ModelFolder
from schemas.errors import PaidanError
from schemas.message import Message
from tests.support import toy
from training.data.sampling import reservoir_sample
from training.data.split import Dataset, assign_shares
from training.members import linear


def test_the_sample_tends_to_one_to_one():
    targets = (np.arange(2000) % 10 == 0).astype(np.int64)
    shares = [
        targets[reservoir_sample(targets, seed=0, size=2000, offers=offers)].mean() for offers in (1, 5, 100)
    ]
    assert shares[0] == 0.1
    assert 0.2 < shares[1] < 0.4
    assert shares[2] == pytest.approx(0.5, abs=0.03)


def test_any_recipe_can_balance_and_only_its_fitting_rows_are_sampled(train_toy, monkeypatch):
    rows = [row | {"label": "rare" if n % 10 == 0 else "common"} for n, row in enumerate(toy.rows(1000))]
    jobs, fit = [], linear.fit
    monkeypatch.setattr(
        linear, "fit", lambda settings, job, folder: jobs.append(job) or fit(settings, job, folder)
    )
    manifest = ModelFolder(train_toy({"kind": "linear"}, rows, balance=True)).manifest()
    (job,) = jobs
    assert job.fitting.targets.mean() == pytest.approx(0.5, abs=0.05)
    assert len(job.calibration) == manifest.rows["calibration"]
    assert job.calibration.targets.mean() < 0.2
    assert not set(job.fitting.messages) & set(job.calibration.messages)


def dated(days):
    messages = [Message(str(n), extra_fields=(("date", day),)) for n, day in enumerate(days)]
    return Dataset(messages, np.arange(len(days)) % 2, np.arange(len(days))), [m.text for m in messages]


def test_holding_out_by_date_takes_the_latest_whole_days():
    days = [f"2023-07-{day:02}" for day in range(1, 31)] * 3
    shares = assign_shares(*dated(days), {}, by_date=True)
    assert shares == (["fitting"] * 25 + ["calibration"] * 3 + ["gate"] * 2) * 3


def test_holding_out_by_date_says_when_a_date_is_wrong():
    with pytest.raises(PaidanError, match='needs a "date"'):
        assign_shares(*dated(["2023-07-01", "July"]), {}, by_date=True)
