"""A limit on the size of files stands in for a full disk, since mounting one needs root."""

import os
import resource
import subprocess

import pytest

from models.store.folder import ModelFolder
from models.store.reports import RunReports
from models.store.rows import RowStore
from scripts.deployment import PAIDAN
from tests.support import toy
from tests.support.learning import decided, paidan, send_corrections


def without_room(town, most_bytes, *command):
    done = subprocess.run(
        [*PAIDAN, *command, "--config", town.path],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # or the limit would cut .pyc files short
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
    )
    said = done.stdout + done.stderr
    assert done.returncode == 1 and "Free some disk space" in said and "Traceback" not in said, said


def leftovers(folder):
    return [
        each.name for each in folder.rglob("*") if each.name.endswith((".partial", ".spare", ".training"))
    ]


@pytest.mark.parametrize(("room", "outcomes"), [(0, []), (2000, ["failed"])])
def test_retraining_fails_plainly_and_leaves_nothing_half_done(town, folder, room, outcomes):
    town.create()
    send_corrections(town, [decided(row, revision=1, by="li") for row in toy.rows(5, seed=77)])
    without_room(town, room, "retrain", "--wait")
    reports = RunReports(ModelFolder(folder))
    assert [reports.read(run).outcome for run in reports.runs()] == outcomes
    assert not leftovers(folder)


def test_a_run_is_marked_as_failed_even_with_no_room_for_its_report(folder):
    reports = RunReports(ModelFolder(folder))
    reports.begin(report := reports.new("li"))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        reports.finish(report)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    ended = reports.read(report.run)
    assert ended.outcome == "failed" and "disk space" in str(ended.reasons[0]) and not leftovers(folder)


def test_forgetting_fails_plainly_and_can_be_finished_later(town, folder):
    town.create()
    store, version = RowStore(ModelFolder(folder)), ModelFolder(folder).current()
    id = store.load(version)[0].id
    without_room(town, 1000, "forget", id)
    assert not leftovers(folder)
    assert f"the training rows of {version}" in paidan(town, "forget", id)
