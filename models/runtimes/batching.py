"""Cuts work into batches by token budget, and halves one that runs out of memory."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch

from models.model import Ids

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
    try:
        with torch.inference_mode():
            return run(batch)
    except torch.OutOfMemoryError:
        if len(batch) == 1:
            raise
    # Outside the handler, whose traceback would keep the failed batch's tensors alive.
    middle = len(batch) // 2
    return _halving(run, batch[:middle]) + _halving(run, batch[middle:])
