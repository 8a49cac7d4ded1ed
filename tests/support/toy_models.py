"""Fixtures: models trained on the toy task."""

import shutil

import pytest

from tests.support import toy
from training.train import train


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    return toy.encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def train_toy(tmp_path_factory):
    """Trains a recipe's `model` table in a new folder, and returns the folder."""

    def run(model, rows=None, device="cpu", **settings):
        folder = tmp_path_factory.mktemp("toy")
        data = toy.write(folder / "rows.jsonl", rows or toy.rows(600))
        train([data], folder / "model", toy.recipe(folder / "recipe.toml", model, **settings), device=device)
        return folder / "model"

    return run


@pytest.fixture(scope="session")
def toy_cascade(train_toy, tiny_encoder):
    return train_toy(toy.cascade(tiny_encoder))


@pytest.fixture(scope="session")
def first_model(tmp_path_factory):
    """Its gate has some 60 rows."""
    folder = tmp_path_factory.mktemp("first")
    train([toy.write(folder / "rows.jsonl", toy.rows(1200))], folder / "model", "fast")
    return folder / "model"


@pytest.fixture
def folder(first_model, tmp_path):
    return shutil.copytree(first_model, tmp_path / "model")
