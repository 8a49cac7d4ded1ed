"""An encoder whose every token is read by a head: attention pooling, or E3W's DPCNN and EGC."""

from collections.abc import Sequence
from typing import Literal

import torch
from msgspec.structs import asdict, replace
from torch import Tensor, nn

from models.networks.bert import BertClassifier, BertShape
from models.networks.dpcnn import KERNELS, Dpcnn
from models.networks.layers import BiGru
from models.networks.packing import Packing

GRU_WIDTH, GRU_LAYERS = 256, 2  # of EGC, in E3W's section 2.2.3
QUERIES, QUERY_WIDTH = 16, 64
_TOKEN_DROPOUT, _FEATURE_DROPOUT = 0.1, 0.45

Head = Literal["attention", "dpcnn", "egc"]


class HeadedShape(BertShape, frozen=True, tag="headed-bert"):
    head: Head
    # Of the attention head. The defaults are format 1's.
    pools: int = 1
    queries: int = 32
    query_width: int = 16


class AttentionPool(nn.Module):
    """Learnt queries pick out the tokens that matter. On stored states, this trains in seconds."""

    def __init__(self, shape: HeadedShape) -> None:
        super().__init__()
        self.queries = nn.Linear(shape.width, shape.queries, bias=False)
        self.values = nn.Parameter(torch.randn(shape.queries, shape.width, shape.query_width) * 0.02)
        self.bias = nn.Parameter(torch.zeros(shape.queries * shape.query_width))
        self.dropout = nn.Dropout(_FEATURE_DROPOUT)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        if self.training:
            mask = mask & (torch.rand(mask.shape, device=mask.device) > _TOKEN_DROPOUT)
            mask[:, 0] = True
        attention = self.queries(states).masked_fill(~mask.unsqueeze(2), -1e4).softmax(1)
        pooled = attention.transpose(1, 2) @ states
        values = torch.einsum("bqd,qdw->bqw", pooled, self.values)
        return self.dropout(nn.functional.gelu(values.flatten(1) + self.bias))


class HeadedBert(BertClassifier):
    def __init__(self, shape: HeadedShape) -> None:
        super().__init__(shape)
        readers: list[nn.Module]
        if shape.head == "attention":
            readers = [AttentionPool(shape) for _ in range(shape.pools)]
            width = shape.pools * shape.queries * shape.query_width
        elif shape.head == "egc":
            readers = [Dpcnn(shape.width, upgrade=True), BiGru(shape.width, GRU_WIDTH, GRU_LAYERS)]
            width = KERNELS + 2 * GRU_WIDTH
        else:
            readers, width = [Dpcnn(shape.width, upgrade=False)], KERNELS
        self.readers, self.head = nn.ModuleList(readers), nn.Linear(width, shape.labels)

    def upper(self, hidden: Tensor, packing: Packing, depth: int) -> Tensor:
        for layer in self.layers[depth:]:
            hidden = layer(hidden, packing)
        states, mask = packing.padded(hidden)
        return self.head(self.dropout(torch.cat([reader(states, mask) for reader in self.readers], 1)))


def with_head(encoder: BertClassifier, head: Head, pools: int = 1) -> HeadedBert:
    """It shares the encoder's layers."""
    shape = HeadedShape(
        **asdict(encoder.shape), head=head, pools=pools, queries=QUERIES, query_width=QUERY_WIDTH
    )
    network = HeadedBert(replace(shape, layers=0))  # so that no layer is made only to be replaced
    network.shape = shape
    network.embeddings, network.widen, network.layers = encoder.embeddings, encoder.widen, encoder.layers
    return network.eval()


@torch.no_grad()
def averaged(encoder: BertClassifier, fold_models: Sequence[HeadedBert]) -> HeadedBert:
    """One network that gives the mean of the logits of attention heads on one frozen encoder."""
    network = with_head(encoder, "attention", pools=len(fold_models))
    network.readers = nn.ModuleList(each.readers[0] for each in fold_models)
    network.head.weight.copy_(torch.cat([each.head.weight for each in fold_models], 1) / len(fold_models))
    network.head.bias.copy_(torch.stack([each.head.bias for each in fold_models]).mean(0))
    return network.eval()
