"""Chooses the clauses of a long message that are most worth BERT's few tokens."""

from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from models.model import Ids
from models.store.files import read_arrays, write_arrays
from models.text.ngrams import hash_pairs

BITS = 20
PUNCTUATION = "，。！？；,.!?;"
_SHORTEST, _LONGEST = 6, 32  # tokens in a clause


def pair_buckets(ids: Ids) -> NDArray[np.uint32]:
    tokens = ids.astype(np.uint32)
    return hash_pairs(tokens[:-1], tokens[1:]) >> np.uint32(32 - BITS)


class ClausePicker:
    def __init__(self, salience: NDArray[np.float32], stops: NDArray[np.bool_]) -> None:
        self.salience = salience  # by bucket: how much a pair of tokens says about the label
        self.stops = stops  # by id: whether it ends a clause

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**read_arrays(folder / "clauses.safetensors"))

    def save(self, folder: Path) -> None:
        write_arrays(folder / "clauses.safetensors", vars(self))

    def pick(self, body: Ids, budget: int, attention: NDArray[np.float32], attention_weight: float) -> Ids:
        """The best clauses that fit, in their original order. Attention may cover only the start."""
        if len(body) <= budget:
            return body
        buckets = pair_buckets(body)
        salience = np.zeros(len(body))
        _, first = np.unique(buckets, return_index=True)  # a repeat tells BERT nothing new
        salience[first] = self.salience[buckets[first]]
        worth = _relative(salience)
        worth[: len(attention)] += attention_weight * _relative(attention)

        starts = self._clause_starts(body)
        lengths = np.diff(starts, append=len(body))
        ranked = np.argsort(-np.add.reduceat(worth, starts) / lengths, kind="stable")
        # The clause that crosses the budget is cut short, so that no token goes unused.
        taken = np.zeros_like(lengths)
        taken[ranked] = np.diff(lengths[ranked].cumsum().clip(max=budget), prepend=0)
        return body[np.arange(len(body)) < np.repeat(starts + taken, lengths)]

    def _clause_starts(self, body: Ids) -> Ids:
        starts = [0]
        for end in [*(np.flatnonzero(self.stops[body]) + 1).tolist(), len(body)]:
            starts.extend(range(starts[-1] + _LONGEST, end - _SHORTEST, _LONGEST))
            if end - starts[-1] >= _SHORTEST and end < len(body):
                starts.append(end)
        return np.array(starts)


def _relative(scores: NDArray[np.floating]) -> NDArray[np.floating]:
    return scores * len(scores) / (scores.sum() + 1e-9)
