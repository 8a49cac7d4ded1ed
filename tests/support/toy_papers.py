"""The papers' built-in recipes at a size that trains in seconds, and fixtures that train each once."""

import json
import tomllib

import pytest

from schemas.inputs import decode_input, with_extra_fields
from tests.support import toy
from tests.support.toy_models import train_in
from training.recipes import BUILT_IN

RECIPES = ["e3w", "legact", "legact-lite", "stacktext", "udcnn-lstm"]


def news(count, seed=0):
    """Toy rows over 28 days."""
    return [
        row | {"date": f"2023-07-{1 + n * 28 // count:02}", "pages": 8}
        for n, row in enumerate(toy.rows(count, seed))
    ]


def read(rows):
    """As the worker would, for a version that reads every field."""
    raws = [json.dumps(row).encode() for row in rows]
    return [with_extra_fields(decode_input(raw).message, raw, list(json.loads(raw))) for raw in raws]


def tiny(member, encoder):
    if member["kind"] == "ensemble":
        return member | {"folds": 2, "members": [tiny(inner, encoder) for inner in member["members"]]}
    if member["kind"] == "bert":
        return member | toy.bert(encoder, tokens=16, epochs=3, learning_rate=2e-3)
    small = {"dimension": 16, "tokens": 16, "min_count": 1, "dropout": 0.1, "batch_size": 32, "epochs": 8}
    if member["kind"] == "stacktext":
        return member | small | {"learning_rate": 1e-2, "vector_epochs": 100}
    return member | small | {"width": 4 if "udcnn" in member["network"] else 16, "learning_rate": 2e-2}


def network(name, **settings):
    return tiny({"kind": "network", "network": name}, None) | settings


def tiny_recipe(name, encoder):
    recipe = tomllib.loads(BUILT_IN[name].read_text(encoding="utf-8"))
    return recipe | {"model": tiny(recipe["model"], encoder)}


@pytest.fixture(scope="session")
def toy_paper(once):
    """The model folder of a recipe, by name. E3W gets the architecture of its default encoder."""
    ernie = once("ernie", lambda folder: toy.encoder(folder, "ernie", hidden_act="relu"))

    def run(name, device="cpu"):
        settings = {"rows": news(400), "device": device} | tiny_recipe(name, ernie)
        return once(f"{name}-on-{device}", lambda folder: train_in(folder, **settings)) / "model"

    return run
