"""Weighted reservoir sampling, which makes rare labels as common as the rest: StackText, section 3.1.

The paper gives neither the reservoir's size nor the number of draws. It holds twice the rows here,
so that most rows of the common label still get in. Every row is offered equally often, where the
paper offers them at random, and that also limits how often a lone example can be repeated.
"""

import numpy as np
from numpy.typing import NDArray


def reservoir_sample(
    targets: NDArray[np.int64], seed: int, size: int, offers: int = 100
) -> NDArray[np.int64]:
    """Row numbers, with repeats. The more offers, the nearer the labels come to equal shares."""
    random = np.random.default_rng(seed)
    weights = 1 / np.bincount(targets)[targets]
    rows, scores = np.zeros(0, np.int64), np.zeros(0)
    for _ in range(offers):
        rows = np.concatenate([rows, np.arange(len(targets))])
        # The logarithm of the paper's u ** (1 / weight), which would underflow.
        scores = np.concatenate([scores, -random.exponential(size=len(targets)) / weights])
        kept = np.argsort(-scores, kind="stable")[:size]
        rows, scores = rows[kept], scores[kept]
    return np.sort(rows)
