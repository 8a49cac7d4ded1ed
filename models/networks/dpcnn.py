"""An encoder with E3W's two other heads: DPCNN (section 2.2.2) and EGC (section 2.2.3).

The paper does not say which two convolutions DPCNN-upgrade drops: here, the two before the pyramid.
The pyramid has a fixed height and ends in a maximum, so that a text of any length fits.
"""

from typing import Literal

import torch
from msgspec.structs import asdict
from torch import Tensor, nn

from models.networks.bert import BertClassifier, BertShape
from models.networks.layers import BiGru, Convolution, max_over_time, windows
from models.networks.packing import Layout
from models.networks.textcnn import SIZES

KERNELS, LEVELS = 250, 3
GRU_WIDTH, GRU_LAYERS = 256, 2


class HeadedShape(BertShape, frozen=True, tag="headed-bert"):
    head: Literal["dpcnn", "egc"]


class Residual(nn.Module):
    """Two equal-length convolutions, each after its activation, and a shortcut."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = Convolution(KERNELS, KERNELS, 3), Convolution(KERNELS, KERNELS, 3)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return states + self.second(self.first(states.relu(), mask).relu(), mask)


class Dpcnn(nn.Module):
    def __init__(self, inputs: int, upgrade: bool) -> None:
        super().__init__()
        self.regions = nn.ModuleList(Convolution(inputs, KERNELS, size) for size in SIZES)
        self.base = None if upgrade else Residual()
        self.pyramid = nn.ModuleList(Residual() for _ in range(LEVELS))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        states = torch.stack([region(states, mask) for region in self.regions]).mean(0)
        if self.base:
            states = self.base(states, mask)
        for level in self.pyramid:
            states, mask = torch.stack(windows(states, mask, size=3, stride=2)).max(0).values, mask[:, ::2]
            states = level(states, mask)
        return max_over_time(states, mask)


class HeadedBert(BertClassifier):
    def __init__(self, shape: HeadedShape) -> None:
        super().__init__(shape)
        egc = shape.head == "egc"
        self.readers = nn.ModuleList([Dpcnn(shape.width, upgrade=egc)])
        if egc:
            self.readers.append(BiGru(shape.width, GRU_WIDTH, GRU_LAYERS))
        self.head = nn.Linear(KERNELS + egc * 2 * GRU_WIDTH, shape.labels)

    def upper(self, hidden: Tensor, layout: Layout, depth: int) -> Tensor:
        for layer in self.layers[depth:]:
            hidden = layer(hidden, layout)
        states, mask = layout.rectangle(hidden)
        return self.head(self.dropout(torch.cat([reader(states, mask) for reader in self.readers], 1)))


def with_head(encoder: BertClassifier, head: Literal["dpcnn", "egc"]) -> HeadedBert:
    network = HeadedBert(HeadedShape(**asdict(encoder.shape), head=head))
    network.embeddings, network.widen, network.layers = encoder.embeddings, encoder.widen, encoder.layers
    return network.eval()
