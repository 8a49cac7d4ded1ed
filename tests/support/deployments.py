import os
import subprocess

import pytest

from scripts.deployment import PAIDAN, Deployment
from training.train import train
from worker.cli.demo import SAMPLE


@pytest.fixture(scope="session")
def model(once):
    """The fast recipe, with a target low enough that it dispatches some messages and doubts others."""
    files = sorted(SAMPLE.glob("*.jsonl"))
    return once("sample-model", lambda folder: train(files, folder, "fast", target_accuracy=0.8))


@pytest.fixture
def city(bootstrap, model, tmp_path):
    """Kafka alone, and the model of the bundled sample, which tests must not change."""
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


@pytest.fixture
def town(bootstrap, redis_url, folder, tmp_path):
    """Kafka and Redis, set up to learn, and a toy model of the test's own."""
    with Deployment(bootstrap, tmp_path, folder) as deployment:
        deployment.table |= {
            "redis": {"url": redis_url},
            "sidecar": {"interval_seconds": 0.5},
            "learning": {"niceness": 0},
            "gate": {"min_rows": 30, "dispatch_loss": 0.1},
        }
        deployment.table["worker"]["reload_seconds"] = 0.1
        yield deployment
