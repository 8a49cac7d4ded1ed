"""Runs a torch network on batches, on whatever device and in whatever precision it has."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from models.model import Decoded, Ids
from models.networks.packing import pack, pad

TOKEN_BUDGETS = {"cpu": 2_048, "cuda": 65_536}
T = TypeVar("T")


def by_token_budget(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Rows of like length, so that a batch stays within the budget even when it is padded."""
    order = sorted(range(len(lengths)), key=lambda row: -lengths[row])
    start = 0
    while start < len(order):
        size = max(1, budget // lengths[order[start]])
        yield order[start : start + size]
        start += size


def in_batches(run: Callable[[list[Ids]], list[T]], sequences: Sequence[Ids], budget: int) -> list[T]:
    """One result for each sequence, in the order given."""
    results: dict[int, T] = {}
    for rows in by_token_budget([len(sequence) for sequence in sequences], budget):
        results.update(zip(rows, _halving(run, [sequences[row] for row in rows]), strict=True))
    return [results[row] for row in range(len(sequences))]


def _halving(run: Callable[[list[Ids]], list[T]], batch: list[Ids]) -> list[T]:
    """A batch that runs out of memory is run in halves."""
    try:
        with torch.inference_mode():
            return run(batch)
    except torch.OutOfMemoryError:
        if len(batch) == 1:
            raise
    # Outside the handler, whose traceback would keep the failed batch's tensors alive.
    middle = len(batch) // 2
    return _halving(run, batch[:middle]) + _halving(run, batch[middle:])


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
