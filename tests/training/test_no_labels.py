"""Day one: a register and unlabelled messages. And a new unit, which starts in the same way."""

import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from models.classifier import Classifier
from models.store.folder import ModelFolder
from models.store.rows import RowStore
from schemas.errors import PaidanError
from schemas.message import Message
from tests.support import toy
from tests.support.learning import AIR, HEALTH, HEALTH_WORDS, ROADS, SCHOOLS, health_rows, stored
from tests.training.test_retrain import run
from training.guessing.matching import guess
from training.guessing.stretching import fit_stretch
from training.train import train
from worker.cli import app_for

# Half of each department's words. The others must be learnt from the messages.
DUTIES = {label: "、".join(words[:3]) for label, words in toy.TOPICS.items()}
TEST = toy.rows(300, seed=9)


def register(folder, duties):
    rows = [{"name": name, "duties": words} for name, words in duties.items()]
    return toy.write(folder / "departments.jsonl", rows)


def unlabelled(folder, rows):
    return toy.write(
        folder / "unlabelled.jsonl", [{"title": row["title"], "text": row["text"]} for row in rows]
    )


def decide(folder, rows, version=None):
    return Classifier.open(folder, version=version).decide(toy.messages(rows))


@pytest.fixture(scope="module")
def first_day(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first_day")
    messages = unlabelled(folder, toy.rows(600))
    train([], folder / "model", "fast", unlabelled=[messages], departments=register(folder, DUTIES))
    return folder / "model"


@pytest.fixture
def growing(first_day, tmp_path):
    return shutil.copytree(first_day, tmp_path / "model")


def test_every_message_goes_to_review_with_good_candidates(first_day):
    reasons = [decision.review_reason for decision in decide(first_day, TEST)]
    assert all(reasons)
    assert reasons.count("off_topic") < 15
    assert (
        decide(first_day, [{"text": "这件衣服质量很好，物流也快，下次还会再买"}])[0].review_reason
        == "off_topic"
    )
    unlisted = [
        row for row in TEST if not any(word in row["text"] for word in DUTIES[row["label"]].split("、"))
    ]
    assert len(unlisted) > 30
    assert toy.accuracy(Classifier.open(first_day), unlisted) > 0.9


def test_a_field_can_be_named_before_any_row_has_a_label(tmp_path):
    rows = [{"text": row["text"], "区县": "东区"} for row in toy.rows(60)]
    files = {
        "unlabelled": [toy.write(tmp_path / "in.jsonl", rows)],
        "departments": register(tmp_path, DUTIES),
    }
    train([], tmp_path / "model", "fast", fields=["区县"], **files)
    assert Classifier.open(tmp_path / "model").extra_fields == ("区县",)


def test_a_guess_is_no_evidence_and_is_not_stored(first_day):
    folder = ModelFolder(first_day)
    manifest = folder.manifest()
    assert (manifest.review_below, manifest.metrics, folder.shares(manifest.version)) == (None, {}, {})
    assert manifest.label_rows == dict.fromkeys(toy.TOPICS, 0)
    assert [row.label for row in RowStore(folder).load(manifest.version)] == [None] * 600


def test_a_few_labels_keep_every_department_and_dispatch_nothing(growing):
    corrections = stored([row for row in toy.rows(12, seed=2) if row["label"] == ROADS], "correction")
    report = run(growing, corrections)
    manifest = ModelFolder(growing).manifest(report.version)
    assert (report.outcome, report.reasons[0].code) == ("manual", "too_few_rows")
    assert manifest.label_rows == {ROADS: len(corrections), AIR: 0, SCHOOLS: 0}
    assert all(decision.review for decision in decide(growing, TEST, report.version))
    before, after = Classifier.open(growing), Classifier.open(growing, version=report.version)
    assert toy.accuracy(after, TEST) >= toy.accuracy(before, TEST)


def test_dispatch_starts_when_audits_prove_the_target(growing):
    assert run(growing, stored(toy.rows(200, seed=4), "audit")).outcome == "promoted"
    assert np.mean([not decision.review for decision in decide(growing, TEST)]) > 0.8


def test_audits_that_contradict_the_guesses_prove_nothing(growing):
    report = run(growing, stored(toy.rows(200, seed=4, noise=0.6), "audit"))
    assert ModelFolder(growing).manifest(report.version).review_below is None


def test_a_register_alone_gives_a_version_that_grows_from_the_pool(tmp_path):
    folder = tmp_path / "model"
    train([], folder, "fast", departments=register(tmp_path, DUTIES))
    assert {decision.review_reason for decision in decide(folder, TEST)} == {"little_evidence"}
    assert 0.7 < toy.accuracy(Classifier.open(folder), TEST) < 0.95
    report = run(folder, pool=stored(toy.rows(400), "unsure", label=None))
    assert toy.accuracy(Classifier.open(folder, version=report.version), TEST) > 0.95


def test_the_command_needs_no_labelled_file_and_keeps_the_recipe_for_later(tmp_path, tiny_encoder):
    arguments = ["train", "--departments", str(register(tmp_path, DUTIES)), "--out", str(tmp_path / "model")]
    arguments += ["--unlabelled", str(unlabelled(tmp_path, toy.rows(5))), "--encoder", str(tiny_encoder)]
    result = CliRunner().invoke(app_for(arguments), arguments)
    assert "every message will go to review, with candidates from the register" in result.output
    manifest = ModelFolder(tmp_path / "model").manifest()
    assert (manifest.recipe["model"]["kind"], manifest.members["model"]["kind"]) == ("ensemble", "linear")


def test_with_neither_rows_nor_two_departments_it_says_what_to_give(tmp_path):
    for departments in (None, register(tmp_path, {ROADS: "公交"})):
        with pytest.raises(PaidanError, match="Give labelled files, or a register of at least two"):
            train([], tmp_path / "model", "fast", departments=departments)


def test_manual_units_and_parents_without_duties_are_no_candidates(tmp_path):
    (tmp_path / "units.csv").write_text(
        "name,parent,duties,manual\n热线,,接听,yes\n甲局,,,\n乙科,甲局,,\n丙局,,修路,\n丁科,丙局,,\n", "utf-8"
    )
    manifest = train([], tmp_path / "model", "fast", departments=tmp_path / "units.csv")
    assert set(manifest.labels) == {"乙科", "丙局", "丁科"}


@pytest.mark.parametrize("recipe", ["fast", "cascade"])
def test_a_new_unit_is_a_candidate_but_only_the_others_are_dispatched_to(tmp_path, tiny_encoder, recipe):
    if recipe == "cascade":
        model = toy.cascade(
            tiny_encoder, escalate=1.0, members=[{"kind": "linear"}, toy.bert(tiny_encoder, epochs=2)]
        )
        recipe = toy.recipe(tmp_path / "recipe.toml", model)
    train(
        [toy.write(tmp_path / "rows.jsonl", toy.rows(600))],
        tmp_path / "model",
        recipe,
        unlabelled=[unlabelled(tmp_path, toy.rows(200, seed=1) + health_rows(80, seed=2))],
        departments=register(tmp_path, {HEALTH: "、".join(HEALTH_WORDS[:3])}),
    )
    new = decide(tmp_path / "model", health_rows(100, seed=7))
    assert np.mean([decision.label == HEALTH for decision in new]) > 0.8
    assert all(decision.review for decision in new if decision.label == HEALTH)
    assert toy.accuracy(Classifier.open(tmp_path / "model"), TEST) > 0.97
    assert np.mean([not decision.review for decision in decide(tmp_path / "model", TEST)]) > 0.9


def test_a_new_unit_needs_no_unlabelled_messages(tmp_path):
    rows = toy.write(tmp_path / "rows.jsonl", toy.rows(600, noise=0.1))
    train(
        [rows], tmp_path / "model", "fast", departments=register(tmp_path, {HEALTH: "、".join(HEALTH_WORDS)})
    )
    classifier = Classifier.open(tmp_path / "model")
    assert toy.accuracy(classifier, health_rows(100, seed=7)) > 0.8
    assert toy.accuracy(classifier, TEST) > 0.95


def test_a_described_unit_is_stretched_until_it_leads_on_one_message_in_200():
    margins = np.random.default_rng(0).normal([0.5, -1, -1], [0.2, 0.2, 0.05], (2_000, 3))
    stretched = fit_stretch(margins, np.array([False, False, True]))(margins)
    assert (stretched[:, :2] == margins[:, :2]).all()
    assert (margins.argmax(axis=1) == 2).sum() == 0
    assert (stretched.argmax(axis=1) == 2).sum() == 10


def test_nothing_is_stretched_where_most_units_are_only_described():
    margins = np.random.default_rng(0).normal([0.5, -1, -1], 0.05, (2_000, 3))
    assert (fit_stretch(margins, np.array([False, True, True]))(margins) == margins).all()


def test_each_duty_has_the_same_share_of_its_units_guesses():
    messages = [Message("公交太挤")] * 8 + [Message("快递没到")] * 4 + [Message("学校补课")] * 4
    transport, _ = guess([["公交", "快递"], ["学校"]], messages, seed=0)
    assert transport.shares[transport.messages < 8].sum() == pytest.approx(0.5, abs=0.05)


def test_a_short_form_matches_and_a_message_with_no_match_gets_no_guess():
    guesses = guess(
        [["医疗保险"], ["医院", "保健"]], [Message("医保"), Message("你好"), Message("医院保健")], seed=0
    )
    assert [each.messages.tolist() for each in guesses] == [[0], [2]]
