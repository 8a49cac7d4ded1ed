"""The papers' networks, untrained: their shape, and that no runtime or batch changes their answer."""

import numpy as np
import pytest
import torch

from models.networks import TEXT_NETWORKS, load_network, save_network, text_network
from models.networks.headed import averaged, with_head
from models.networks.layers import Convolution
from models.networks.text import TextShape
from models.runtimes import Hardware
from models.runtimes.plain import classify
from models.runtimes.reference import relative_error
from training.neural import export
from training.neural.encoders import open_encoder

SEQUENCES = [np.random.default_rng(n).integers(1, 60, n) for n in (1, 2, 3, 7, 8, 9, 33, 150)]
NAMES = [*TEXT_NETWORKS, "attention", "dpcnn", "egc"]


@pytest.fixture(scope="module", params=NAMES)
def saved(request, tiny_encoder, tmp_path_factory):
    torch.manual_seed(0)
    if request.param in TEXT_NETWORKS:
        network = text_network(TextShape(request.param, 60, 16, 4, 0.5, 3))
        torch.nn.init.normal_(network.words.weight)
    else:
        network = with_head(open_encoder(str(tiny_encoder), 3)[0], request.param)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm1d):  # a new one hides its block, and leaves padding at zero
            torch.nn.init.ones_(module.weight), torch.nn.init.normal_(module.bias)
    folder = tmp_path_factory.mktemp("network")
    save_network(network, folder)
    alone = np.concatenate([classify(load_network(folder), [ids]) for ids in SEQUENCES])
    return folder, alone, classify(network.eval(), SEQUENCES)


def test_saving_and_loading_only_rounds_the_weights(saved):
    _, alone, before = saved
    assert relative_error(alone, before) < 5e-3


def test_padding_does_not_change_an_answer(saved):
    folder, alone, _ = saved
    assert relative_error(classify(load_network(folder), SEQUENCES), alone) < 1e-5


def test_the_onnx_form_gives_the_same_answers_at_every_length(saved, monkeypatch):
    folder, alone, _ = saved
    monkeypatch.setattr(export, "_quantise", lambda graph: graph)
    export.export_classifier(folder, SEQUENCES[3:4], SEQUENCES[:1])
    assert relative_error(Hardware("cpu").runtime.network(folder)(SEQUENCES), alone) < 1e-5


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_padded_fp16_batch_on_a_gpu_differs_only_by_rounding(saved):
    folder, alone, _ = saved
    assert relative_error(Hardware("cuda").runtime.network(folder)(SEQUENCES), alone) < 1e-2


def test_a_convolution_computes_what_torchs_does():
    ours, states = Convolution(4, 5, 3), torch.randn(2, 9, 4)
    kernel = ours.weight.view(5, 3, 4).transpose(1, 2)
    expected = torch.nn.functional.conv1d(states.transpose(1, 2), kernel, ours.bias, padding=1)
    torch.testing.assert_close(ours(states, torch.ones(2, 9, dtype=torch.bool)), expected.transpose(1, 2))


def test_udcnn_has_the_papers_layers():
    with torch.device("meta"):
        network = text_network(TextShape("udcnn", 60, 256, 64, 0.5, 12))
    kernels = [module.out_features for module in network.modules() if isinstance(module, Convolution)]
    assert kernels == [64, 64, 128, 128, 256, 256, 512, 512, 512, 512]
    dense = [layer.weight.shape for layer in (network.dense[0], network.dense[2], network.head)]
    assert dense == [(2048, 4096), (2048, 2048), (12, 2048)]


def test_dpcnn_upgrade_has_two_convolutions_fewer(tiny_encoder):
    encoder = open_encoder(str(tiny_encoder), 3)[0]
    plain, upgraded = (
        sum(isinstance(module, Convolution) for module in with_head(encoder, head).modules())
        for head in ("dpcnn", "egc")
    )
    assert plain - upgraded == 2


def test_averaged_heads_give_the_mean_of_their_logits(tiny_encoder):
    encoder = open_encoder(str(tiny_encoder), 3)[0]
    fold_models = [with_head(encoder, "attention") for _ in range(3)]
    sequences = [np.arange(5, 20), np.arange(7, 11)]
    each = [classify(fold_model, sequences) for fold_model in fold_models]
    assert not np.allclose(each[0], each[1], atol=1e-3)
    assert np.allclose(classify(averaged(encoder, fold_models), sequences), np.mean(each, axis=0), atol=1e-5)
