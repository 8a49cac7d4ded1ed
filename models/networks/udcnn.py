"""The UDCNN and LSTM hybrid (J. Inf. Commun. Converg. Eng., section B, figures 2 and 3), and each half alone.

Where the paper is silent: the halves are joined side by side, the LSTM is read as the maximum of its
states, and the first k-max keeps 16 values. The second keeps 8, which gives the paper's 4,096
features. Both give their values largest first: in the text's order, a rounding error that swapped
two near-equal values could change the label.
"""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from models.networks.layers import Convolution, blank_padding, max_over_time, run_recurrent, windows
from models.networks.text import TextNetwork, TextShape

GROWTH = (1, 2, 4, 8, 8)  # each block's kernels, as a multiple of `width`: 64 to 512 in the paper
AVERAGE_POOLS, KEPT = 3, (16, 8)


class ResidualBlock(nn.Module):
    """Two convolutions with batch norm, and a shortcut around them."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.first_norm = Convolution(inputs, outputs, 3), nn.BatchNorm1d(outputs)
        self.second, self.second_norm = Convolution(outputs, outputs, 3), nn.BatchNorm1d(outputs)
        self.shortcut = nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs, bias=False)
        nn.init.zeros_(self.second_norm.weight)  # it starts as its shortcut, so few rows can train ten layers

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        def normed(norm: nn.Module, states: Tensor) -> Tensor:
            return norm(states.flatten(0, 1)).view_as(states)

        inner = normed(self.first_norm, self.first(states, mask)).relu()
        return (normed(self.second_norm, self.second(inner, mask)) + self.shortcut(states)).relu()


class Udcnn(nn.Module):
    def __init__(self, dimension: int, width: int) -> None:
        super().__init__()
        widths = [dimension, *(width * growth for growth in GROWTH)]
        self.blocks = nn.ModuleList(ResidualBlock(*pair) for pair in pairwise(widths))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        for block in self.blocks[:AVERAGE_POOLS]:
            left, right = windows(block(states, mask), mask, size=2, stride=2)
            states, mask = (left + right) / 2, mask[:, ::2]
        for block, k in zip(self.blocks[AVERAGE_POOLS:], KEPT, strict=True):
            # No state is below zero, so zeros can fill out a text that is shorter than k.
            states = F.pad(blank_padding(block(states, mask), mask), (0, 0, 0, k)).topk(k, dim=1).values
            mask = torch.ones_like(states[:, :, 0], dtype=torch.bool)
        return states.flatten(1)


class Lstm(nn.Module):
    def __init__(self, dimension: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(dimension, 4 * width, batch_first=True)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return max_over_time(run_recurrent(self.lstm, states), mask)


_HALVES = {"udcnn": (Udcnn, GROWTH[-1] * KEPT[-1]), "lstm": (Lstm, 4)}  # with their features per `width`


class UdcnnLstm(TextNetwork):
    def __init__(self, shape: TextShape) -> None:
        dense = 32 * shape.width
        super().__init__(shape, dense)
        halves, sizes = zip(*(_HALVES[name] for name in shape.network.split("-")), strict=True)
        self.halves = nn.ModuleList(half(shape.dimension, shape.width) for half in halves)
        # The head is the third dense layer.
        self.dense = nn.Sequential(
            nn.Linear(sum(sizes) * shape.width, dense), nn.ReLU(), nn.Linear(dense, dense), nn.ReLU()
        )

    def features(self, ids: Tensor, mask: Tensor) -> Tensor:
        embedded = self.embed(ids)
        return self.dense(torch.cat([half(embedded, mask) for half in self.halves], 1))
