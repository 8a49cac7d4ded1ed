import pytest

from models.store.folder import ModelFolder
from models.store.reports import RunReports
from schemas.translatable import translatable
from training.progress import ProgressBar

STEP = translatable("judging", "Judging {version}", version="v2")


def test_a_step_is_saved_while_it_runs_and_a_resumed_one_is_timed_by_its_own_work(tmp_path, monkeypatch):
    reports = RunReports(ModelFolder(tmp_path))
    monkeypatch.setattr(ProgressBar, "save_to", reports.progress_path("r"))
    with ProgressBar(STEP, total=200, done=40) as bar:
        bar.start_t -= 1000
        bar.update(10)
        saved = reports.progress("r")
        assert (saved.step, saved.done, saved.total) == (STEP, 50, 200)
        assert saved.seconds_left == pytest.approx(15_000, rel=0.05)
        assert reports.runs() == []
    assert reports.progress("r") is None
