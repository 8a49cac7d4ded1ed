import json
import shutil

import pytest

from models.classifier import Classifier
from models.store.folder import ModelFolder
from schemas.errors import PaidanError
from tests.support import toy
from training.train import train


@pytest.fixture
def folder(train_toy):
    return ModelFolder(train_toy({"kind": "linear"}))


def retrain(folder, tmp_path):
    return train([toy.write(tmp_path / "more.jsonl", toy.rows(300, seed=5))], folder.path, "fast").version


def test_a_later_version_waits_for_promotion(folder, tmp_path):
    first = folder.current()
    second = retrain(folder, tmp_path)
    assert [manifest.version for manifest in folder.versions()] == [first, second]
    assert Classifier.open(folder.path).version == first
    folder.promote(second, "li")
    assert Classifier.open(folder.path).version == second


def test_a_changed_file_is_neither_loaded_nor_promoted(folder, tmp_path):
    first, second = folder.current(), retrain(folder, tmp_path)
    weights = folder.version_path(second) / "model" / "linear.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1] + b"\x01")
    with pytest.raises(PaidanError, match=r"linear\.safetensors is missing or has changed"):
        Classifier.open(folder.path, version=second)
    with pytest.raises(PaidanError, match="has changed"):
        folder.promote(second, "li")
    assert folder.current() == first


def test_a_later_format_asks_for_an_upgrade(folder):
    (folder.version_path(folder.current()) / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(PaidanError, match=r"format 99.*Upgrade"):
        Classifier.open(folder.path)


def test_a_folder_with_no_model_says_how_to_get_one(tmp_path):
    with pytest.raises(PaidanError, match="paidan train"):
        Classifier.open(tmp_path)


def test_a_version_is_self_contained_readable_by_all_and_free_of_pickles(train_toy, tmp_path):
    encoder = toy.encoder(tmp_path / "encoder")
    moved = shutil.move(train_toy(toy.bert(encoder)), tmp_path / "moved")
    shutil.rmtree(encoder)
    files = [path for path in (moved / "versions").rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".safetensors", ".onnx"}
    (tmp_path / "usual").touch()
    assert {path.stat().st_mode for path in files} == {(tmp_path / "usual").stat().st_mode}
    assert toy.accuracy(Classifier.open(moved, "cpu"), toy.rows(100, seed=1)) > 0.9


def test_a_new_manifest_is_written_with_its_format(folder):
    written = json.loads((folder.version_path(folder.current()) / "manifest.json").read_bytes())
    assert written["format"] == 2
