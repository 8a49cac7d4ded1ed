import os
import subprocess

import pytest

from scripts.deployment import PAIDAN, Deployment
from training.train import train
from worker.demo import SAMPLE


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The fast recipe, with a target low enough that it dispatches some messages and doubts others."""
    folder = tmp_path_factory.mktemp("worker") / "model"
    train(sorted(SAMPLE.glob("*.jsonl")), folder, "fast", target_accuracy=0.8)
    return folder


@pytest.fixture
def city(bootstrap, model, tmp_path):
    with Deployment(bootstrap, tmp_path, model) as deployment:
        yield deployment


@pytest.fixture
def paidan(tmp_path):
    """Runs a command beside paidan.toml, in a locale that knows no Chinese."""

    def run(*arguments, code=0, **env):
        plain = {"LANG": "C", "LC_ALL": "C", "PYTHONPATH": str(SAMPLE.parents[1])}
        done = subprocess.run(
            [*PAIDAN, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | plain | env,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr if code else done.stdout

    return run
