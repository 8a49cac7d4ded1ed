"""The papers' recipes, trained small and served."""

import os
import subprocess
import sys

import msgspec
import numpy as np
import pytest
import torch
from gensim.models import Doc2Vec
from gensim.models.doc2vec import TaggedDocument
from tqdm import tqdm

from models.classifier import Classifier
from models.loading import load_model
from models.model import canaries_with, softmax
from models.runtimes import Hardware
from models.store.folder import ModelFolder
from schemas.errors import PaidanError
from schemas.manifest import Manifest
from schemas.recipe import StackTextSettings
from tests.support import toy
from tests.support.toy_papers import RECIPES, network, news, read
from training.combiners import stack
from training.evaluation.classify import classify
from training.evaluation.evaluate import evaluate
from training.members.stacktext import fit_attributes
from training.neural import loop
from training.neural.vectors import fit_document_vectors
from training.reading import read_rows
from training.train import train

UNSEEN = news(60, seed=1)
AWKWARD = [{"text": text, "pages": 20} for text in ("😀", "的", "KTV", "公交" * 10_000)]


def accuracy(classifier):
    return np.mean(
        [d.label == row["label"] for d, row in zip(classifier.decide(read(UNSEEN)), UNSEEN, strict=True)]
    )


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_and_each_of_its_networks_learn(toy_paper, name):
    classifier = Classifier.open(toy_paper(name), "cpu")
    classifier.warm()
    assert accuracy(classifier) > 0.9
    members = [facts for facts in classifier.manifest.members.values() if "kind" in facts]
    assert min(facts["calibration_accuracy"] for facts in members) > 0.8
    assert classifier.manifest.metrics["calibration"].calibration_error < 0.15
    assert {name.rpartition(".")[2] for name in classifier.manifest.checksums} == {
        "json",
        "onnx",
        "safetensors",
    }


@pytest.mark.parametrize("name", RECIPES)
def test_on_a_cpu_a_result_is_the_same_to_the_bit_in_any_batch(toy_paper, name):
    model, messages = Classifier.open(toy_paper(name), "cpu").model, read(UNSEEN[:8] + AWKWARD)
    alone = np.concatenate([model.predict([message]).probabilities for message in reversed(messages)])
    assert np.array_equal(model.predict(messages).probabilities, alone[::-1])


def test_a_restart_changes_no_result_and_serving_needs_no_torch(toy_paper):
    """It also loads torch after xgboost, where training loads it before."""
    folders = [toy_paper(name) for name in RECIPES]
    code = (
        "import sys, pathlib; from models.classifier import Classifier, canaries_with\n"
        "canaries = canaries_with(['pages'])\n"
        "print([Classifier.open(pathlib.Path(f), 'cpu').decide(canaries) for f in sys.argv[1:]])\n"
        "assert 'torch' not in sys.modules\n"
        "import torch; assert (torch.ones(99, 99) @ torch.ones(99, 99)).max() == 99"
    )
    env = os.environ | {"PYTHONHASHSEED": "1", "PYTHONUTF8": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code, *folders], env=env, encoding="utf-8")
    assert printed.strip() == str(
        [Classifier.open(folder, "cpu").decide(canaries_with(["pages"])) for folder in folders]
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_trained_on_a_gpu_serves_on_both(toy_paper, name):
    for device, runtime in [("cuda", "CUDA fp16"), ("cpu", "ONNX")]:
        classifier = Classifier.open(toy_paper(name, "cuda"), device)
        classifier.warm()
        assert runtime in classifier.runtime
        assert accuracy(classifier) > 0.9


def test_no_stacking_row_was_seen_by_the_model_that_scored_it(train_toy, monkeypatch):
    """Labels are random and rows are repeated, so only a model that had seen a row could get it right."""
    rows = toy.rows(200, noise=1) * 2
    given, fit = [], stack.fit_stack
    monkeypatch.setattr(stack, "fit_stack", lambda *arguments: given.append(arguments) or fit(*arguments))
    members = [{"kind": "linear", "c": 100}] * 2
    folder = ModelFolder(
        train_toy({"kind": "ensemble", "combiner": "stack", "members": members}, rows, balance=True)
    )
    ((_, out_of_fold, job),) = given
    assert (out_of_fold[0].argmax(axis=1) == job.fitting.targets).mean() < 0.45

    member = folder.version_path(folder.current()) / "model" / "member-0"
    served, *folds = (
        load_model(path, Hardware("cpu")).predict(job.fitting.messages).probabilities
        for path in [member, *sorted(member.glob("member-*"))]
    )
    assert (served.argmax(axis=1) == job.fitting.targets).mean() > 0.8
    assert len(folds) == 5
    np.testing.assert_allclose(served, softmax(np.log(folds).mean(axis=0)))


def test_stacking_says_when_there_are_too_few_rows(train_toy):
    with pytest.raises(PaidanError, match="needs 25 different rows"):
        train_toy(
            {"kind": "ensemble", "combiner": "stack", "members": [{"kind": "linear"}] * 2}, toy.rows(20)
        )


def test_a_users_recipe_can_put_fast_before_a_stack_of_ptr4bert_and_a_glyph_textcnn(train_toy, tiny_encoder):
    members = [
        toy.ptr4bert(tiny_encoder, tokens=16, summariser={"min_titles": 999}),
        network("textcnn", units="radicals"),
    ]
    stacked = {"kind": "ensemble", "combiner": "stack", "folds": 2, "members": members}
    model = {"kind": "ensemble", "escalate": 0.5, "members": [{"kind": "linear"}, stacked]}
    classifier = Classifier.open(train_toy(model, toy.rows(300)), "cpu")
    assert classifier.manifest.members["model/member-1"]["calibration_accuracy"] > 0.9
    assert {decision.decided_by for decision in classifier.decide(read(UNSEEN))} == {"fast", "ensemble"}


def test_a_network_with_batch_norm_resumes_to_the_same_weights(tmp_path, monkeypatch):
    data = toy.write(tmp_path / "rows.jsonl", toy.rows(100))
    recipe = toy.recipe(tmp_path / "recipe.toml", network("udcnn", epochs=2))
    expected = train([data], tmp_path / "unbroken", recipe, device="cpu").checksums

    def interrupt(bar, count=1):
        bar.n += count
        if bar.n == 4:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patch.setattr(tqdm, "update", interrupt)
        train([data], tmp_path / "broken", recipe, device="cpu")
    assert list(tmp_path.rglob("checkpoint.safetensors"))
    assert train([data], tmp_path / "broken", recipe, device="cpu").checksums == expected


@pytest.mark.parametrize("pages", [{}, {"pages": None}, {"pages": "many"}, {"pages": -1}, {"pages": "nan"}])
def test_a_missing_attribute_is_named(toy_paper, pages):
    with pytest.raises(PaidanError, match='no "pages"'):
        Classifier.open(toy_paper("stacktext"), "cpu").decide(read([{"text": "公交"} | pages]))


def test_a_version_names_the_fields_that_it_reads_and_files_supply_them(toy_paper, tmp_path):
    classifier = Classifier.open(toy_paper("stacktext"), "cpu")
    assert classifier.extra_fields == ("date", "pages")
    unlisted = msgspec.to_builtins(classifier.manifest)
    del unlisted["extra_fields"]  # as in format 1
    assert msgspec.convert(unlisted, Manifest) == classifier.manifest

    file = tmp_path / "news.jsonl"
    file.write_bytes(msgspec.json.Encoder().encode_lines(UNSEEN))
    expected = classifier.decide(read(UNSEEN))
    assert evaluate(classifier, file).decisions == expected
    (records,) = classify(classifier, read_rows(file), "news")
    assert [each.confidence for each in records] == [each.confidence for each in expected]


def test_the_days_extremes_are_frozen_medians_unless_the_producer_supplies_them():
    lengths = {"2023-07-01": (1, 4), "2023-07-02": (2, 10), "2023-07-03": (3, 20)}
    rows = [
        {"text": "字" * n, "date": day, "pages": 8, "longest_text": 40}
        for day in lengths
        for n in lengths[day]
    ]
    frozen = fit_attributes(read(rows), ["pages"])
    assert (frozen.frozen["shortest_text"], frozen.frozen["longest_text"]) == (2, 10)
    late = read([{"text": "字" * 5, "pages": "4", "longest_text": 10}])
    assert frozen(late).tolist() == [[0, 0.25, 0, 0, 1, 1, 0.5, 1]]
    assert fit_attributes(read(rows), ["longest_text"])(late).tolist() == [[0, 0.25, 0, 0, 0.25, 1, 1, 1]]


@pytest.mark.parametrize("method", ["dm", "dbow"])
def test_a_stored_doc2vec_infers_what_gensims_own_does(method):
    documents = [list(row["title"] * 10) for row in toy.rows(200)]
    settings = StackTextSettings(doc2vec=method, dimension=16, vector_epochs=100)
    ours = fit_document_vectors(documents, toy.VOCABULARY, settings, seed=0)
    tagged = [TaggedDocument(words, [n]) for n, words in enumerate(documents)]
    theirs = Doc2Vec(tagged, **ours.card.settings, min_count=1, workers=1, seed=0)
    assert (
        np.mean([np.corrcoef(ours(words), theirs.infer_vector(words))[0, 1] for words in documents[:20]])
        > 0.8
    )
