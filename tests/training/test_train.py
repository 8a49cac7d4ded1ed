import numpy as np
import pytest
from tqdm import tqdm

from models.classifier import Classifier
from models.members.ptr4bert import Ptr4BertCard, Reader
from models.store.folder import ModelFolder
from models.store.workspace import workspace
from schemas.errors import PaidanError
from tests.support import toy
from training.data.split import Dataset
from training.members.ptr4bert import compose_out_of_fold
from training.neural import export, loop, summariser
from training.neural.encoders import open_encoder
from training.recipes import BUILT_IN, load_recipe, with_encoder
from training.train import train

UNSEEN = toy.rows(100, seed=1)


def untitled(rows):
    return [row | {"title": ""} for row in rows]


def test_the_summariser_learns_titles_that_it_has_not_seen(toy_cascade):
    members = ModelFolder(toy_cascade).manifest().members
    assert members["model/member-1/summariser"]["rouge_1_held_out"] > 0.6
    assert members["model/member-1"]["calibration_accuracy"] > 0.9


def test_in_the_papers_form_bert_reads_the_summary_alone(train_toy, tiny_encoder):
    classifier = Classifier.open(train_toy(toy.ptr4bert(tiny_encoder, reads="summary")), "cpu")
    assert toy.accuracy(classifier, UNSEEN) > 0.9
    assert classifier.decide(toy.messages(UNSEEN)) == classifier.decide(toy.messages(untitled(UNSEEN)))


def test_without_titles_clauses_are_chosen_by_salience_alone(train_toy, tiny_encoder):
    folder = train_toy(toy.ptr4bert(tiny_encoder, tokens=16), untitled(toy.rows(600)))
    classifier = Classifier.open(folder, "cpu")
    assert toy.accuracy(classifier, untitled(UNSEEN)) > 0.9
    assert {decision.summary for decision in classifier.decide(toy.messages(UNSEEN))} == {None}


def test_the_papers_form_says_that_it_needs_titles(train_toy, tiny_encoder):
    with pytest.raises(PaidanError, match="needs 50 different titles"):
        train_toy(toy.ptr4bert(tiny_encoder, reads="summary"), untitled(toy.rows(100)))


def test_a_summariser_that_can_only_memorise_is_stopped(train_toy, tiny_encoder, caplog):
    rows = [
        row | {"title": other["title"]} for row, other in zip(toy.rows(120), toy.rows(120, 9), strict=True)
    ]
    settings = {"width": 64, "summary_tokens": 8, "epochs": 150, "learning_rate": 1e-2, "min_titles": 50}
    caplog.set_level("INFO")
    folder = train_toy(toy.ptr4bert(tiny_encoder, summariser=settings, epochs=1), rows)
    facts = ModelFolder(folder).manifest().members["model/summariser"]
    assert "memorise" in caplog.text
    assert facts["rouge_1_fitting"] - facts["rouge_1_held_out"] < 2 * summariser.MEMORISED


def test_what_bert_reads_of_a_training_row_does_not_depend_on_that_rows_label(tiny_encoder):
    reader = Reader(open_encoder(str(tiny_encoder), 3)[1], Ptr4BertCard(16, "clauses", 0, None), None)
    messages = toy.messages(untitled(toy.rows(100)))
    summarised, groups, targets = reader.summarise(messages), np.arange(100), np.arange(100) % 3
    _, before = compose_out_of_fold(reader, summarised, Dataset(messages, targets, groups))
    relabelled = np.where(groups % 10 == 0, (targets + 1) % 3, targets)
    _, after = compose_out_of_fold(reader, summarised, Dataset(messages, relabelled, groups))
    same = np.array([np.array_equal(*pair) for pair in zip(before, after, strict=True)])
    assert same[groups % 10 == 0].all()
    assert not same.all()


@pytest.mark.parametrize("stage", ["Summariser", "Frozen layers", "Fine-tuning"])
def test_an_interrupted_run_resumes_and_ends_where_an_unbroken_one_does(
    stage, unbroken, tmp_path, monkeypatch
):
    data, recipe, expected = unbroken
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    update, seen = tqdm.update, []

    def interrupt_midway(bar, count=1):
        if bar.desc == stage and bar.n > 0.7 * bar.total:
            raise KeyboardInterrupt
        update(bar, count)

    def watch(bar, count=1):
        seen.append((bar.desc, bar.n))
        update(bar, count)

    monkeypatch.setattr(tqdm, "update", interrupt_midway)
    with pytest.raises(KeyboardInterrupt):
        train([data], tmp_path, recipe, device="cpu")
    monkeypatch.setattr(tqdm, "update", watch)
    assert train([data], tmp_path, recipe, device="cpu").checksums == expected
    assert min(done for name, done in seen if name == stage) > 0
    assert stage == "Summariser" or "Summariser" not in dict(seen)
    assert not (tmp_path / ".training").exists()


@pytest.fixture(scope="module")
def unbroken(tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    model = toy.ptr4bert(tiny_encoder, trained_layers=1, epochs=1)
    model["summariser"] |= {"epochs": 2, "summary_tokens": 3}
    data, recipe = toy.write(folder / "rows.jsonl", toy.rows(500)), toy.recipe(folder / "recipe.toml", model)
    return data, recipe, train([data], folder / "model", recipe, device="cpu").checksums


def test_another_seed_gives_another_model(train_toy, tiny_encoder):
    folders = [train_toy(toy.bert(tiny_encoder, epochs=1), toy.rows(50), seed=seed) for seed in (0, 1)]
    assert (
        len({ModelFolder(folder).manifest().checksums["model/classifier/network.onnx"] for folder in folders})
        == 2
    )


def test_cpus_serve_fp32_where_int8_strays(train_toy, tiny_encoder, monkeypatch):
    monkeypatch.setattr(export, "INT8_TOLERANCE", 0)
    folder = train_toy(toy.bert(tiny_encoder, epochs=1), toy.rows(50))
    assert Classifier.open(folder, "cpu").runtime == "ONNX Runtime fp32"


def test_three_rows_train_and_everything_goes_to_review(train_toy, tiny_encoder):
    rows = [{"text": words[0], "label": label} for label, words in toy.TOPICS.items()]
    classifier = Classifier.open(train_toy(toy.cascade(tiny_encoder, escalate="auto"), rows), "cpu")
    assert [decision.review for decision in classifier.decide(toy.messages(rows))] == [True] * 3


def test_two_labels_work_as_well_as_three(train_toy):
    def two(rows):
        return [row for row in rows if row["label"] != "教育文体"]

    assert toy.accuracy(Classifier.open(train_toy({"kind": "linear"}, two(toy.rows(300)))), two(UNSEEN)) == 1


def test_one_label_is_refused(train_toy):
    with pytest.raises(PaidanError, match="fewer than two labels"):
        train_toy({"kind": "linear"}, [row | {"label": "a"} for row in toy.rows(20)])


def test_a_target_that_noisy_labels_cannot_meet_sends_everything_to_review(train_toy):
    noisy = toy.rows(1500, noise=0.4)
    assert ModelFolder(train_toy({"kind": "linear"}, noisy)).manifest().review_below is None
    assert ModelFolder(train_toy({"kind": "linear"}, noisy, target_accuracy=0.6)).manifest().review_below


def test_extra_folds_set_the_threshold_where_calibration_rows_are_few(train_toy):
    def threshold(rows, **settings):  # sampling rules out cross-validation
        folder = train_toy({"kind": "linear"}, rows, balance=True, **settings)
        return ModelFolder(folder).manifest().review_below

    assert threshold(toy.rows(200)) is None
    assert threshold(toy.rows(200), threshold_rows=300)
    # The model is right about every row that it was fitted on, which must not count.
    assert threshold(toy.rows(200, noise=1), threshold_rows=300) is None


def test_cross_validation_scores_every_row_but_the_gates_and_only_out_of_fold(train_toy):
    manifest = ModelFolder(train_toy({"kind": "linear"}, toy.rows(300, noise=1))).manifest()
    calibration = manifest.metrics["calibration"]
    assert calibration.rows == 300 - manifest.rows["gate"]
    assert calibration.accuracy < 0.45
    assert manifest.review_below is None


def test_two_trainings_cannot_share_a_folder(tmp_path):
    with workspace(ModelFolder(tmp_path), "one"), pytest.raises(PaidanError, match="Another training"):
        train([toy.write(tmp_path / "rows.jsonl", toy.rows(30))], tmp_path, "fast")


def test_an_encoder_folder_is_remembered_by_its_full_path_and_a_hub_name_as_it_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    assert with_encoder(load_recipe("cascade"), "mine").model.members[1].encoder == str(tmp_path / "mine")
    assert with_encoder(load_recipe("bert"), None).model.encoder == "google-bert/bert-base-chinese"


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_recipe_is_valid(name):
    assert load_recipe(name).target_accuracy == 0.95


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('[model]\nkind = "bert"\nepoch = 3', "unknown field `epoch`"),
        ('[model]\nkind = "bart"', "bart"),
        ('target_accuracy = 95\n[model]\nkind = "linear"', "target_accuracy"),
        ("[model", "line 1|end of document"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(text, error, tmp_path):
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8-sig")
    with pytest.raises(PaidanError, match=error):
        load_recipe(str(tmp_path / "mine.toml"))
