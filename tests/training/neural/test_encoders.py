import json

import numpy as np
import pytest
import torch
import transformers

from models.runtimes.plain import classify
from schemas.errors import PaidanError
from tests.support import toy
from training.neural import fine_tuning
from training.neural.encoders import open_encoder
from training.train import train

FAMILY = {
    "bert": {},
    "roberta": {},
    "xlm-roberta": {},
    "ernie": {"use_task_id": True, "hidden_act": "relu"},
    "electra": {"embedding_size": 16},
    "albert": {"embedding_size": 16},
    "distilbert": {"hidden_dim": 64},
}


@pytest.mark.parametrize("model_type", FAMILY)
@torch.no_grad()
def test_a_packed_batch_gives_what_transformers_gives_one_at_a_time(model_type, tmp_path):
    toy.encoder(tmp_path, model_type, initializer_range=0.2, **FAMILY[model_type])
    network, _ = open_encoder(str(tmp_path), labels=3)
    original = transformers.AutoModel.from_pretrained(tmp_path).eval()
    random = np.random.default_rng(0)
    sequences = [random.integers(5, 50, length) for length in (2, 40, 7, 300)]
    expected = [
        network.head(original(torch.from_numpy(ids)[None]).last_hidden_state[0, 0]) for ids in sequences
    ]
    np.testing.assert_allclose(classify(network, sequences), torch.stack(expected), atol=1e-4)


@pytest.mark.parametrize("model_type", ["gpt2", "roformer", "mpnet"])
def test_another_architecture_is_refused(model_type, tmp_path):
    with pytest.raises(PaidanError, match=f"{model_type} model, which is not built like BERT"):
        open_encoder(str(toy.encoder(tmp_path, model_type, initializer_range=0.2)), labels=3)


def test_a_folder_that_holds_no_encoder_is_named(tmp_path):
    with pytest.raises(PaidanError, match=f"{tmp_path} cannot be opened"):
        open_encoder(str(tmp_path), labels=3)


def with_only_vocab_txt(folder, words=toy.VOCABULARY):
    for path in folder.glob("tokenizer*"):
        path.unlink()
    (folder / "vocab.txt").write_text("\n".join(words), encoding="utf-8")
    return str(folder)


def change_config(folder, **settings):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def bert_called_roberta(folder):
    """As CLUE publishes it: BERT's weights and positions, and RoBERTa's padding id."""
    original = transformers.BertForMaskedLM.from_pretrained(toy.encoder(folder, initializer_range=0.2))
    original.save_pretrained(folder)
    change_config(folder, model_type="roberta", architectures=["RobertaModel"], pad_token_id=1)
    return original.bert.eval()


@pytest.mark.parametrize("model_type", ["albert", "roberta"])
def test_berts_vocabulary_is_read_beside_another_kind_of_config(model_type, tmp_path):
    _, vocabulary = open_encoder(with_only_vocab_txt(toy.encoder(tmp_path, model_type)), labels=3)
    ids = vocabulary.join([vocabulary.tokenize(["公交"])[0].ids], 16)
    assert [toy.VOCABULARY[id] for id in ids] == ["[CLS]", "公", "交", "[SEP]"]


@torch.no_grad()
def test_a_bert_whose_config_says_roberta_keeps_its_weights_and_positions(tmp_path):
    original = bert_called_roberta(tmp_path)
    network, _ = open_encoder(with_only_vocab_txt(tmp_path), labels=3)
    ids = np.random.default_rng(0).integers(5, 50, 512)
    expected = network.head(original(torch.from_numpy(ids)[None]).last_hidden_state[:, 0])
    np.testing.assert_allclose(classify(network, [ids]), expected, atol=1e-4)


@pytest.mark.parametrize("model_type", ["albert", "roberta"])
def test_masked_language_training_starts_from_the_same_encoder(model_type, tmp_path, monkeypatch):
    class Adapted(Exception):
        pass

    adapt, folder = fine_tuning.adapt_encoder, tmp_path / "encoder"
    bert_called_roberta(folder) if model_type == "roberta" else toy.encoder(folder, model_type)
    before, _ = open_encoder(with_only_vocab_txt(folder), labels=3)

    def adapt_and_stop(name, vocabulary, epochs, job, out, scratch):
        adapt(name, vocabulary, epochs, job, out, scratch)
        raise Adapted(*open_encoder(str(out), labels=3))

    monkeypatch.setattr(fine_tuning, "adapt_encoder", adapt_and_stop)
    recipe = toy.recipe(tmp_path / "recipe.toml", toy.bert(folder, masked_epochs=1))
    labelled, unlabelled = (toy.write(tmp_path / f"{n}.jsonl", toy.rows(90, seed=n)) for n in range(2))
    with pytest.raises(Adapted) as stopped:
        train([labelled], tmp_path / "model", recipe, unlabelled=[unlabelled], device="cpu")
    after, vocabulary = stopped.value.args
    assert vocabulary.tokenizer.get_vocab() == {word: id for id, word in enumerate(toy.VOCABULARY)}
    assert 0 < (after.embeddings.positions.weight - before.embeddings.positions.weight).abs().max() < 0.01


@pytest.mark.parametrize("model_type", ["bert", "albert", "roberta", "xlm-roberta"])
def test_a_folder_with_no_tokenizer_is_refused(model_type, tmp_path):
    with_only_vocab_txt(toy.encoder(tmp_path, model_type))
    (tmp_path / "vocab.txt").unlink()
    with pytest.raises(PaidanError, match=r"has no tokenizer.*vocab\.txt"):
        open_encoder(str(tmp_path), labels=3)


@pytest.mark.parametrize(("extra_words", "embeddings"), [(1, len(toy.VOCABULARY)), (0, 1000)])
def test_a_tokenizer_from_another_checkpoint_is_refused(extra_words, embeddings, tmp_path):
    with_only_vocab_txt(toy.encoder(tmp_path), toy.VOCABULARY + ["other"] * extra_words)
    change_config(tmp_path, vocab_size=embeddings)
    with pytest.raises(PaidanError, match=f"has {len(toy.VOCABULARY) + extra_words} tokens.*embeddings for"):
        open_encoder(str(tmp_path), labels=3)


def test_weights_that_the_config_expects_are_never_left_random(tmp_path):
    change_config(toy.encoder(tmp_path), num_hidden_layers=3)
    with pytest.raises(
        PaidanError, match=r"do not match its config.json: 16 are missing, such as encoder\.layer\.2"
    ):
        open_encoder(str(tmp_path), labels=3)


def test_an_encoder_of_another_language_is_refused_before_any_member_is_fitted(tiny_encoder, tmp_path):
    rows = [{"text": f"pothole on road {n}", "label": str(n % 2)} for n in range(60)]
    recipe = toy.recipe(tmp_path / "recipe.toml", toy.cascade(tiny_encoder))
    with pytest.raises(PaidanError, match="cannot read these messages: 100% of their tokens"):
        train([toy.write(tmp_path / "a.jsonl", rows)], tmp_path / "model", recipe)
    assert not (tmp_path / "model").exists()
