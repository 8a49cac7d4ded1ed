import numpy as np
import pytest
import torch
import transformers

from models.classifier import Classifier
from models.store.folder import ModelFolder
from schemas.message import Message
from tests.support import toy
from training.data.shares import Labelled, TrainingData, split_rows
from training.neural import fine_tuning
from training.retraining.self_training import by_confidence, by_cosine, sentence_vectors
from training.train import train


def semi_supervised(folder, model, labelled, unlabelled, **self_training):
    recipe = toy.recipe(folder / "recipe.toml", model, self_training=self_training)
    files = [
        toy.write(folder / name, rows) for name, rows in [("l.jsonl", labelled), ("u.jsonl", unlabelled)]
    ]
    return train(files[:1], folder / "model", recipe, unlabelled=files[1:], device="cpu")


def with_words(rows, known):
    """The rows whose title holds only words that `known` picks from its label's list."""
    return [r for r in rows if {r["title"][:2], r["title"][2:4]} <= set(toy.TOPICS[r["label"]][known])]


@pytest.mark.parametrize(
    ("topics", "self_training"),
    [(3, {}), (0, {"selection": "confidence", "rounds": 6}), (0, {"selection": "cosine", "rounds": 6})],
)
def test_unlabelled_messages_teach_words_that_no_labelled_one_has(topics, self_training, train_toy, tmp_path):
    labelled = with_words(toy.rows(1000), slice(3))
    unseen = with_words(toy.rows(500, seed=1), slice(3, None))
    assert toy.accuracy(Classifier.open(train_toy({"kind": "linear"}, labelled)), unseen) < 0.6
    model = {"kind": "linear", "topics": topics}
    semi_supervised(tmp_path, model, labelled, toy.rows(900, seed=2), **self_training)
    assert toy.accuracy(Classifier.open(tmp_path / "model"), unseen) > 0.75


def test_the_papers_rule_adds_a_sixth_each_round(tmp_path, caplog):
    caplog.set_level("INFO")
    semi_supervised(
        tmp_path, {"kind": "linear"}, toy.rows(60), toy.rows(60, seed=2), selection="cosine", rounds=6
    )
    assert [m for m in caplog.messages if m.startswith("Round")] == [
        f"Round {number} of 6: {10 * number} of 60 messages labelled" for number in range(1, 7)
    ]


def test_cosine_picks_what_is_closest_to_any_labelled_message():
    texts = ["公交车太挤了", "学校乱收费", "今天天气很好", "学校又乱收费", "公交车太挤"]
    vectors = sentence_vectors([Message(text) for text in texts], seed=0)
    assert sorted(by_cosine(vectors[:2], vectors[2:], 2)) == [1, 2]


def test_confidence_needs_agreement_and_keeps_the_labels_in_proportion():
    merged = np.array([[0.99, 0.01], [0.98, 0.02], [0.97, 0.03], [0.96, 0.04], [0.1, 0.9], [0.4, 0.6]])
    doubter = np.array([[0.4, 0.6], *merged[1:]])
    assert by_confidence(merged, [merged, doubter], np.array([0.5, 0.5]), 4, 0.8).tolist() == [1, 2, 4]


def test_nothing_like_a_held_out_row_is_learnt_from(tmp_path):
    labelled = [Labelled(r["id"], Message(r["text"] * 2), r["label"]) for r in toy.rows(300)]
    echoes = [Labelled(row.id, Message(f"{row.message.text}谢"), row.label) for row in labelled]
    flood = [Message("同一个投诉发了很多很多遍")] * 5
    alone = split_rows(TrainingData(labelled), ModelFolder(tmp_path))
    split = split_rows(
        TrainingData(labelled, echoes, [e.message for e in echoes] + flood), ModelFolder(tmp_path)
    )
    assert len(split.shares["fitting"]) == 2 * len(alone.shares["fitting"])
    assert split.rows[split.shares["gate"]].messages == alone.rows[alone.shares["gate"]].messages
    assert split.rows[split.unlabelled].messages == flood[:1]


def test_the_encoder_and_summariser_learn_from_unlabelled_text_once(tiny_encoder, tmp_path, monkeypatch):
    adapt, losses = fine_tuning.adapt_encoder, []

    @torch.no_grad()
    def blank_loss(folder):
        torch.manual_seed(0)
        ids = torch.tensor([[toy.VOCABULARY.index(character) for character in "你好请问领导"]])
        network = transformers.AutoModelForMaskedLM.from_pretrained(folder)
        return network(ids.index_fill(1, torch.tensor(2), 4), labels=ids).loss

    def watched(name, vocabulary, epochs, job, out, scratch):
        facts = adapt(name, vocabulary, epochs, job, out, scratch)
        losses.append((blank_loss(name), blank_loss(out)))
        return facts

    monkeypatch.setattr(fine_tuning, "adapt_encoder", watched)
    model = toy.cascade(tiny_encoder)
    model["members"][1] |= {"masked_epochs": 4, "summariser": {"epochs": 1, "summary_tokens": 3, "width": 16}}
    manifest = semi_supervised(tmp_path, model, toy.rows(150), toy.rows(300, seed=2), rounds=1)
    ((before, after),) = losses
    assert after < before
    assert manifest.members["model/member-1/summariser"]["titles"] > 400
    assert manifest.members["model"]["self_labelled"] > 50
    assert toy.accuracy(Classifier.open(tmp_path / "model", "cpu"), toy.rows(100, seed=1)) > 0.9


@pytest.mark.parametrize("ablation", [{"copies": False}, {"embeddings": "word2vec"}])
def test_an_ablated_summariser_trains_and_serves(ablation, train_toy, tiny_encoder):
    model = toy.ptr4bert(tiny_encoder, epochs=1)
    model["summariser"] |= {"epochs": 2, "summary_tokens": 4} | ablation
    (decision,) = Classifier.open(train_toy(model, toy.rows(200)), "cpu").decide([Message("你好，学校补课")])
    assert decision.summary
