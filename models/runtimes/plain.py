"""Runs a torch network on batches, on whatever device and in whatever precision it has."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from models.model import Decoded, Ids
from models.networks.packing import pack, pad
from models.runtimes.batching import in_batches

TOKEN_BUDGETS = {"cpu": 2_048, "cuda": 65_536}


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def classify(network: nn.Module, sequences: Sequence[Ids]) -> NDArray[np.float32]:
    device = device_of(network)

    def run(batch: list[Ids]) -> list[NDArray[np.float32]]:
        return list(network(*pack(batch, device)).float().cpu().numpy())

    return np.stack(in_batches(run, sequences, TOKEN_BUDGETS[device.type]))


def summarise(network: nn.Module, sources: Sequence[Ids]) -> list[Decoded]:
    device = device_of(network)

    def run(batch: list[Ids]) -> list[Decoded]:
        written, copied_from, attention = (output.cpu().numpy() for output in network(*pad(batch, device)))
        return [Decoded(written[i], copied_from[i], attention[i, : len(ids)]) for i, ids in enumerate(batch)]

    # A step costs little per token and much per call, so batches are larger than BERT's.
    return in_batches(run, sources, 4 * TOKEN_BUDGETS[device.type])
