"""The torch networks, and how one is stored: its shape in JSON, its weights in safetensors."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from models.networks.bert import BertClassifier, BertShape
from models.networks.headed import HeadedBert, HeadedShape
from models.networks.legact import Dnn, FastText, TextBiGru
from models.networks.pointer_generator import PointerGenerator, PointerShape
from models.networks.stacknet import StackNet, StackShape
from models.networks.text import TextNetwork, TextShape
from models.networks.textcnn import TextCnn
from models.networks.udcnn import UdcnnLstm
from models.store.files import read_json, write_json, write_whole
from schemas.recipe import NetworkName

TEXT_NETWORKS: dict[NetworkName, Callable[[TextShape], TextNetwork]] = {
    "textcnn": TextCnn,
    "dnn": Dnn,
    "bigru": TextBiGru,
    "fasttext": FastText,
    "udcnn-lstm": UdcnnLstm,
    "udcnn": UdcnnLstm,
    "lstm": UdcnnLstm,
}


def text_network(shape: TextShape) -> TextNetwork:
    return TEXT_NETWORKS[shape.network](shape)


Shape = BertShape | HeadedShape | PointerShape | TextShape | StackShape
NETWORKS: dict[type, Callable[[Any], nn.Module]] = {
    BertShape: BertClassifier,
    HeadedShape: HeadedBert,
    PointerShape: PointerGenerator,
    TextShape: text_network,
    StackShape: StackNet,
}

SHAPE_FILE = "network.json"
WEIGHTS_FILE = "network.safetensors"


def save_network(network: nn.Module, folder: Path) -> None:
    """In half precision, which halves the file. Every runtime starts from these same rounded weights."""
    weights = {
        name: tensor.to("cpu", torch.float16 if tensor.is_floating_point() else None).contiguous()
        for name, tensor in network.state_dict().items()
    }
    write_whole(folder / WEIGHTS_FILE, safetensors.torch.save(weights))
    write_json(folder / SHAPE_FILE, network.shape)


def load_network(folder: Path, device: str = "cpu", dtype: torch.dtype = torch.float32) -> nn.Module:
    shape: Shape = read_json(folder / SHAPE_FILE, Shape)
    with torch.device("meta"):
        network = NETWORKS[type(shape)](shape)
    network.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS_FILE), assign=True)
    return network.to(device, dtype).eval()
