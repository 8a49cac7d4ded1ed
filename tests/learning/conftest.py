import shutil

import pytest

from scripts.deployment import Deployment
from tests import toy
from training.train import train


@pytest.fixture(scope="session")
def first_model(tmp_path_factory):
    """Its gate has some 60 rows."""
    folder = tmp_path_factory.mktemp("first")
    train([toy.write(folder / "rows.jsonl", toy.rows(1200))], folder / "model", "fast")
    return folder / "model"


@pytest.fixture
def folder(first_model, tmp_path):
    return shutil.copytree(first_model, tmp_path / "model")


@pytest.fixture
def town(bootstrap, redis_url, folder, tmp_path):
    with Deployment(bootstrap, tmp_path, folder) as deployment:
        deployment.table |= {
            "redis": {"url": redis_url},
            "sidecar": {"interval_seconds": 0.5},
            "learning": {"niceness": 0},
            "gate": {"min_rows": 30, "dispatch_loss": 0.1},
        }
        deployment.table["worker"]["reload_seconds"] = 0.1
        yield deployment
