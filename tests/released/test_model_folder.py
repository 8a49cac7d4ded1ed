"""A model folder that the release of format 1 wrote opens whole."""

import json

import msgspec
import numpy as np
import pytest
from typer.testing import CliRunner

from models.classifier import Classifier
from models.networks import load_network
from models.runtimes import plain
from models.store.folder import ModelFolder
from schemas.recipe import Recipe
from tests.support.released import EXPECTED, FORMAT_1, assert_kept, json_lines, unpack_model
from worker.cli import app_for

VERSIONS = {name: each["version"] for name, each in EXPECTED["versions"].items()}
ROUNDING = 0.03  # processors differ in their int8 arithmetic
STEPWISE = {"vote", "stack"}  # where that rounding can tip a member's vote or a tree's branch


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return ModelFolder(unpack_model(tmp_path_factory.mktemp("released")))


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A second copy, which today's code never touches."""
    return unpack_model(tmp_path_factory.mktemp("written"))


def classify(folder, version):
    words = ["classify", str(folder.path), str(FORMAT_1 / "held-out.jsonl"), "--version", version]
    done = CliRunner().invoke(app_for(words), [*words, "--device", "cpu"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json_lines(done.stdout)


def is_about(now, then):
    confidences = {each["label"]: each["confidence"] for each in now["candidates"]}
    first, second, _ = then["candidates"].values()
    same_label = now["label"] == then["label"] or abs(first - second) < ROUNDING
    return same_label and confidences == pytest.approx(then["candidates"], abs=ROUNDING)


@pytest.mark.parametrize("name", VERSIONS)
def test_a_version_decides_as_it_did(folder, name):
    Classifier.open(folder.path, "cpu", threads=1, version=VERSIONS[name]).warm()
    pairs = zip(classify(folder, VERSIONS[name]), EXPECTED["versions"][name]["decisions"], strict=True)
    changed = [(now, then) for now, then in pairs if not is_about(now, then)]
    assert len(changed) <= (2 if name in STEPWISE else 0), changed


@pytest.mark.parametrize("name", ["fast", "cascade"])
def test_a_version_keeps_its_thresholds_and_its_off_topic_check(folder, name):
    def outcomes(decisions):
        return [(each["label"], each["decided_by"], each.get("review_reason")) for each in decisions]

    assert outcomes(classify(folder, VERSIONS[name])) == outcomes(EXPECTED["versions"][name]["decisions"])


def test_the_stored_weights_fit_todays_networks(folder):
    """A GPU runs these. A CPU runs the ONNX files, which would hide a change to a network's code."""
    networks = {path.parent: load_network(path.parent) for path in folder.path.rglob("network.safetensors")}
    references = list(folder.path.rglob("reference.json"))
    assert (len(networks), len(references)) == (20, 18)  # a summariser has no reference
    for path in references:
        then = json.loads(path.read_bytes())
        logits = plain.classify(networks[path.parent], [np.array(ids) for ids in then["sequences"]])
        assert logits == pytest.approx(np.array(then["logits"]), abs=1e-3), path


def test_every_manifest_opens_with_a_recipe_that_can_be_retrained(folder, written):
    assert [each.version for each in folder.versions()] == list(VERSIONS.values())
    for manifest in folder.versions():
        then = json.loads((written / "versions" / manifest.version / "manifest.json").read_bytes())
        assert_kept(manifest, then)
        assert_kept(msgspec.convert(manifest.recipe, Recipe), then["recipe"])


def test_the_history_has_its_promotions_and_its_rollback(folder, written):
    assert_kept(folder.history(), json.loads((written / "history.json").read_bytes()))
    assert folder.current() == VERSIONS["linear"]
    assert folder.earlier() == [VERSIONS["fast"]]
    assert folder.history().rolled_back() == {VERSIONS["cascade"]}
