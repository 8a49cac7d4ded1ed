"""E3W's DPCNN (section 2.2.2), and the upgraded one that is half of EGC (section 2.2.3).

The paper does not say which two convolutions DPCNN-upgrade drops: here, the two before the pyramid.
The pyramid has a fixed height and ends in a maximum, so that a text of any length fits.
"""

import torch
from torch import Tensor, nn

from models.networks.layers import Convolution, max_over_time, windows
from models.networks.textcnn import SIZES

KERNELS, LEVELS = 250, 3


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
