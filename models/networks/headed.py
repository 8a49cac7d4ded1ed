"""An encoder whose every token is read by a head: attention pooling, or E3W's DPCNN and EGC."""

from collections.abc import Sequence
from typing import Literal

import torch
from msgspec.structs import asdict, replace
from torch import Tensor, nn

from models.networks.bert import BertClassifier, BertShape
from models.networks.dpcnn import KERNELS, Dpcnn
from models.networks.layers import BiGru
from models.networks.packing import Layout
from models.networks.pooling import FEATURES, AttentionPool

GRU_WIDTH, GRU_LAYERS = 256, 2  # of EGC, in E3W's section 2.2.3

Head = Literal["attention", "dpcnn", "egc"]


class HeadedShape(BertShape, frozen=True, tag="headed-bert"):
    head: Head
    pools: int = 1  # of the attention head


class HeadedBert(BertClassifier):
    def __init__(self, shape: HeadedShape) -> None:
        super().__init__(shape)
        readers: list[nn.Module]
        if shape.head == "attention":
            readers, width = [AttentionPool(shape.width) for _ in range(shape.pools)], shape.pools * FEATURES
        elif shape.head == "egc":
            readers = [Dpcnn(shape.width, upgrade=True), BiGru(shape.width, GRU_WIDTH, GRU_LAYERS)]
            width = KERNELS + 2 * GRU_WIDTH
        else:
            readers, width = [Dpcnn(shape.width, upgrade=False)], KERNELS
        self.readers, self.head = nn.ModuleList(readers), nn.Linear(width, shape.labels)

    def upper(self, hidden: Tensor, layout: Layout, depth: int) -> Tensor:
        for layer in self.layers[depth:]:
            hidden = layer(hidden, layout)
        states, mask = layout.rectangle(hidden)
        return self.head(self.dropout(torch.cat([reader(states, mask) for reader in self.readers], 1)))


def with_head(encoder: BertClassifier, head: Head, pools: int = 1) -> HeadedBert:
    """It shares the encoder's layers."""
    shape = HeadedShape(**asdict(encoder.shape), head=head, pools=pools)
    network = HeadedBert(replace(shape, layers=0))  # so that no layer is made only to be replaced
    network.shape = shape
    network.embeddings, network.widen, network.layers = encoder.embeddings, encoder.widen, encoder.layers
    return network.eval()


@torch.no_grad()
def averaged(encoder: BertClassifier, twins: Sequence[HeadedBert]) -> HeadedBert:
    """One network that gives the mean of the logits of attention heads on one frozen encoder."""
    network = with_head(encoder, "attention", pools=len(twins))
    network.readers = nn.ModuleList(twin.readers[0] for twin in twins)
    network.head.weight.copy_(torch.cat([twin.head.weight for twin in twins], 1) / len(twins))
    network.head.bias.copy_(torch.stack([twin.head.bias for twin in twins]).mean(0))
    return network.eval()
