"""Parts that several networks share, on (message, position, width) tensors with a mask of real positions.

None lets padding reach a real position, so a message's neighbours do not change its result.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def blank_padding(states: Tensor, mask: Tensor) -> Tensor:
    return torch.where(mask.unsqueeze(2), states, 0.0)


def max_over_time(states: Tensor, mask: Tensor) -> Tensor:
    return states.masked_fill(~mask.unsqueeze(2), -1e4).max(1).values


def mean_over_time(states: Tensor, mask: Tensor) -> Tensor:
    total = blank_padding(states, mask).sum(1, dtype=torch.float32)
    return (total / mask.sum(1, keepdim=True)).to(states.dtype)


def windows(states: Tensor, mask: Tensor, size: int, stride: int = 1) -> list[Tensor]:
    """For each place in a sliding window, the states that fall there. Beyond the text they are zero."""
    padded = F.pad(blank_padding(states, mask), (0, 0, (size - 1) // 2, size // 2))
    return [padded[:, place : (place + 1 - size) or None : stride] for place in range(size)]


class Convolution(nn.Linear):
    """Keeps the length. As a matrix product it exports to int8, and a GPU needs no plan for each length."""

    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__(inputs * size, outputs)
        self.size = size

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(torch.cat(windows(states, mask, self.size), 2))


def run_recurrent(layer: nn.Module, states: Tensor) -> Tensor:
    """In the layer's own precision, since bf16's rounding adds up along a text."""
    with torch.autocast(states.device.type, enabled=False):
        return layer(states.to(next(layer.parameters()).dtype))[0]


class BiGru(nn.Module):
    """Gives the state in which each direction ends, side by side."""

    def __init__(self, inputs: int, width: int, layers: int) -> None:
        super().__init__()
        sizes = [inputs] + [2 * width] * (layers - 1)
        self.forwards = nn.ModuleList(nn.GRU(size, width, batch_first=True) for size in sizes)
        self.backwards = nn.ModuleList(nn.GRU(size, width, batch_first=True) for size in sizes)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        # Each row is reversed within its own length.
        reverse = (mask.sum(1, keepdim=True) - mask.long().cumsum(1)).unsqueeze(2)

        def flip(states: Tensor) -> Tensor:
            return states.gather(1, reverse.expand_as(states))

        for forwards, backwards in zip(self.forwards, self.backwards, strict=True):
            ahead = run_recurrent(forwards, states)
            behind = flip(run_recurrent(backwards, flip(states)))
            states = torch.cat([ahead, behind], 2)
        return torch.cat([flip(ahead)[:, 0], behind[:, 0]], 1)
