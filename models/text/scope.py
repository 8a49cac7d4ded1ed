"""Tells text that resembles the training messages from text that is off their topic.

Confidence cannot: a shop's review is far more like one department's messages than like any other's.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from models.text.masking import PLACEHOLDERS
from models.text.ngrams import BITS, count, count_many, single_buckets
from schemas.message import Message

SCOPE_FILE = "scope.safetensors"  # beside a model that does not start with a linear member


def count_messages(messages: Sequence[Message]) -> csr_array:
    return count_many([f"{message.title} {message.text}" for message in messages])


def neutral_buckets() -> NDArray[np.integer]:
    """Any topic is written with much the same characters, and what masking leaves says nothing of it."""
    return np.concatenate([single_buckets(), count(PLACEHOLDERS).indices])


class Scope:
    def __init__(
        self, buckets: NDArray[np.int32], typicality: NDArray[np.float32], least: NDArray[np.float32]
    ) -> None:
        """A text is in scope when its n-grams' mean typicality is above `least`. Unlisted ones have none."""
        self.arrays = {"buckets": buckets, "typicality": typicality, "least": least}
        self._surplus = np.full(1 << BITS, -least.item(), np.float32)
        self._surplus[buckets] += typicality
        self._surplus[neutral_buckets()] = 0

    def excludes(self, counts: csr_array) -> NDArray[np.bool_]:
        present = csr_array((np.ones_like(counts.data), counts.indices, counts.indptr), counts.shape)
        return present @ self._surplus <= 0
