"""Fixtures: models trained on the toy task."""

import shutil

import pytest
from msgspec.structs import replace

from models.store.folder import ModelFolder
from tests.support import toy
from tests.support.learning import HEALTH
from training.train import train


def train_in(folder, model, rows=None, device="cpu", **settings):
    data = toy.write(folder / "rows.jsonl", rows or toy.rows(600))
    train([data], folder / "model", toy.recipe(folder / "recipe.toml", model, **settings), device=device)
    return folder / "model"


@pytest.fixture(scope="session")
def tiny_encoder(once):
    return once("encoder", toy.encoder)


@pytest.fixture(scope="session")
def train_toy(tmp_path_factory):
    """Trains a recipe's `model` table in a new folder, and returns the folder."""
    return lambda *arguments, **settings: train_in(tmp_path_factory.mktemp("toy"), *arguments, **settings)


@pytest.fixture(scope="session")
def toy_cascade(once, tiny_encoder):
    return once("cascade", lambda folder: train_in(folder, toy.cascade(tiny_encoder))) / "model"


@pytest.fixture(scope="session")
def first_model(once):
    """Its gate has some 60 rows."""

    def make(folder):
        train([toy.write(folder / "rows.jsonl", toy.rows(1200))], folder / "model", "fast")

    return once("first", make) / "model"


@pytest.fixture
def folder(first_model, tmp_path):
    """A copy that the test may change."""
    return shutil.copytree(first_model, tmp_path / "model")


@pytest.fixture
def versions(folder):
    """The trained version, which is current, and copies of it named v1 to v5."""
    found = ModelFolder(folder)
    first = found.manifest()
    for number in range(1, 6):
        staged = shutil.copytree(found.version_path(first.version), folder / "staged")
        labels = (*first.labels, HEALTH) if number == 5 else first.labels
        found.add(staged, replace(first, version=f"v{number}", created=f"9999-01-0{number}", labels=labels))
    return found
