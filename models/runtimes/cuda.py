"""Half precision on a GPU, on packed batches cut by token budget."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from models.model import Ids
from models.networks import load_network
from models.runtimes import Summariser
from models.runtimes.plain import classify, summarise


class HalfNetwork:
    runtime = "CUDA fp16"

    def __init__(self, folder: Path, device: str) -> None:
        self._load = partial(load_network, folder, device)
        self.half = self._load(torch.float16)

    @cached_property
    def full(self) -> nn.Module:
        return self._load(torch.float32)

    def __call__(self, sequences: Sequence[Ids]) -> NDArray[np.float32]:
        logits = classify(self.half, sequences)
        overflowed = np.flatnonzero(~np.isfinite(logits).all(axis=1)).tolist()
        if overflowed:  # fp16 ends at 65,504, which is no reason to fail a message
            logits[overflowed] = classify(self.full, [sequences[row] for row in overflowed])
        return logits


class CudaRuntime:
    def network(self, folder: Path) -> HalfNetwork:
        return HalfNetwork(folder, "cuda")

    def summariser(self, folder: Path) -> Summariser:
        # In fp32: it is small, and one word rounded the other way changes every word after it.
        torch.backends.cudnn.allow_tf32 = False
        return partial(summarise, load_network(folder, "cuda"))
