import shutil

import numpy as np
import pytest
import torch

from models.classifier import Classifier
from models.members.bert import read_start
from models.networks import load_network, save_network
from models.runtimes import Hardware
from models.runtimes.cuda import HalfNetwork
from models.runtimes.plain import by_token_budget, classify, in_batches, summarise
from models.runtimes.reference import check_against_fp32, relative_error
from models.store.folder import ModelFolder
from models.text.tokens import Vocabulary
from schemas.errors import PaidanError
from tests.support import toy

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


@pytest.fixture
def member(toy_cascade):
    folder = ModelFolder(toy_cascade)
    return folder.version_path(folder.current()) / "model" / "member-1"


@pytest.fixture
def sequences(member):
    return read_start(Vocabulary.load(member), toy.messages(toy.rows(40, seed=2)), 48)


@pytest.mark.parametrize(
    ("device", "name", "tolerance"),
    [("cpu", "ONNX Runtime int8", 0.05), pytest.param("cuda", "CUDA fp16", 0.01, marks=needs_gpu)],
)
def test_the_tuned_classifier_agrees_with_plain_fp32(member, sequences, device, name, tolerance):
    tuned = Hardware(device).runtime.network(member / "classifier")
    plain = load_network(member / "classifier")
    assert tuned.runtime == name
    one_at_a_time = np.concatenate([classify(plain, [ids]) for ids in sequences])
    assert 0 < relative_error(tuned(sequences), one_at_a_time) < tolerance


@pytest.mark.parametrize("device", DEVICES)
def test_the_served_summariser_agrees_with_plain_fp32(member, sequences, device):
    served = Hardware(device).runtime.summariser(member / "summariser")(sequences)
    for got, expected in zip(served, summarise(load_network(member / "summariser"), sequences), strict=True):
        assert got.until(3).ids.tolist() == expected.until(3).ids.tolist()
        assert got.until(3).copied_from.tolist() == expected.until(3).copied_from.tolist()
        np.testing.assert_allclose(got.attention, expected.attention, atol=1e-3)


@pytest.mark.parametrize("device", DEVICES)
def test_a_message_that_overflows_fp16_is_computed_again_in_fp32(member, sequences, device, tmp_path):
    network = load_network(member / "classifier")
    with torch.no_grad():
        network.layers[0].expand.bias.fill_(60_000)
        network.layers[0].contract.weight.mul_(100)
    save_network(network, tmp_path)
    tuned = HalfNetwork(tmp_path, device)
    assert np.isnan(classify(tuned.half, sequences)).any()
    assert relative_error(tuned(sequences), classify(load_network(tmp_path), sequences)) < 0.01


@pytest.mark.parametrize("fault", [np.negative, lambda logits: logits * np.nan])
def test_warm_up_catches_a_runtime_that_computes_something_else(member, fault):
    sound = Hardware("cpu").runtime.network(member / "classifier")
    check_against_fp32(sound, member / "classifier")

    def broken(sequences):
        return fault(sound(sequences))

    broken.runtime = "a failing device"
    with pytest.raises(PaidanError, match="a failing device differs from fp32"):
        check_against_fp32(broken, member / "classifier")


def test_batches_stay_within_the_token_budget():
    lengths = [5, 100, 7, 30, 30, 6, 29]
    batches = list(by_token_budget(lengths, 64))
    assert batches == [[1], [3, 4], [6, 2], [5, 0]]


def test_a_batch_that_runs_out_of_memory_is_split():
    def run(batch):
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        return [len(ids) for ids in batch]

    assert in_batches(run, [np.zeros(n) for n in (3, 1, 4, 5, 9, 2, 6)], 1000) == [3, 1, 4, 5, 9, 2, 6]


def test_out_of_memory_on_one_message_is_an_error():
    def run(batch):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        in_batches(run, [np.zeros(3), np.zeros(3)], 1000)


@needs_gpu
def test_a_gpu_that_is_really_short_of_memory_still_answers(member, sequences):
    tuned = Hardware("cuda").runtime.network(member / "classifier")
    expected = np.tile(tuned(sequences), (50, 1))
    torch.cuda.empty_cache()
    before = torch.cuda.memory_stats()["num_ooms"]
    allowed = torch.cuda.memory_reserved() + 4 * 2**20
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        logits = tuned(sequences * 50)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > before
    assert relative_error(logits, expected) < 0.01


@needs_gpu
def test_a_model_trained_on_a_gpu_serves_on_both(train_toy, tiny_encoder, tmp_path):
    folder = shutil.copytree(
        train_toy(toy.cascade(tiny_encoder, escalate=1.0), device="cuda"), tmp_path / "m"
    )
    for device, runtime in [("auto", "CUDA fp16"), ("cpu", "int8")]:
        classifier = Classifier.open(folder, device)
        classifier.warm()
        assert runtime in classifier.runtime
        assert toy.accuracy(classifier, toy.rows(100, seed=1)) > 0.95


def test_asking_for_a_missing_gpu_is_an_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert Hardware("auto").name == "cpu"
    with pytest.raises(PaidanError, match="finds no GPU"):
        Hardware("cuda").runtime.network(None)
