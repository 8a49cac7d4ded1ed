"""The one test of the default encoder. It downloads 400 MB on its first run."""

from pathlib import Path

import pytest

from models.classifier import Classifier
from tests.support import toy
from training.reading import read_rows
from training.train import train

SAMPLE = Path(__file__).parents[3] / "worker" / "sample"


@pytest.mark.slow
def test_the_default_encoder_learns_the_sample_and_survives_int8(tmp_path):
    rows = [
        {"title": row.message.title, "text": row.message.text, "label": row.label}
        for name in ("education", "environment", "transport")
        for row in read_rows(SAMPLE / f"{name}.jsonl")
    ]
    unseen, fitted = rows[::6], [row for number, row in enumerate(rows) if number % 6]
    model = {
        "kind": "ptr4bert",
        "tokens": 48,
        "views": False,
        "summariser": {"epochs": 1, "min_titles": 50},
    }
    data = toy.write(tmp_path / "rows.jsonl", fitted)
    manifest = train([data], tmp_path / "model", toy.recipe(tmp_path / "recipe.toml", model), device="cpu")

    assert manifest.members["model/classifier"]["int8_agreement"] >= 0.9
    classifier = Classifier.open(tmp_path / "model", "cpu")
    assert classifier.runtime == "ONNX Runtime int8"
    assert toy.accuracy(classifier, unseen) >= 0.85
