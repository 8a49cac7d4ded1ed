"""Groups messages that say nearly the same thing, with MinHash over runs of four characters."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from models.text.ngrams import hash_pairs
from models.text.normalising import SPACE, code_points
from schemas.message import Message

BANDS, BAND_SIZE = 16, 4
SIMILAR = 0.6  # the share of runs that two near-duplicates have in common
_MULTIPLIERS = hash_pairs(*np.arange(1, 2 * BANDS * BAND_SIZE + 1, dtype=np.uint32).reshape(2, -1)) | 1


def _visible(text: str) -> NDArray[np.uint32]:
    points, _ = code_points([text])
    return points[points != SPACE]


def digest(message: Message) -> str:
    """Names a message by its words, whatever its id, spacing or file."""
    return blake2b(_visible(message.title + message.text).tobytes(), digest_size=8).hexdigest()


def signature(message: Message) -> NDArray[np.uint32]:
    """Two messages agree in about the share of its places that they have of runs in common."""
    points = _visible(message.title + message.text)
    points = np.pad(points, (0, max(0, 4 - len(points))), constant_values=SPACE)
    pairs = hash_pairs(points[:-1], points[1:])
    runs = hash_pairs(pairs[:-2], pairs[2:])
    return (_MULTIPLIERS[:, None] * runs).min(axis=1)


def near_duplicate_groups(messages: Sequence[Message]) -> NDArray[np.int32]:
    """A group number for each message."""
    if not messages:
        return np.empty(0, np.int32)
    signatures = np.stack([signature(message) for message in messages])
    links = []
    for band in np.split(signatures, BANDS, axis=1):
        _, first, bucket = np.unique(band, axis=0, return_index=True, return_inverse=True)
        partners = first[bucket]
        similar = np.flatnonzero((signatures == signatures[partners]).mean(axis=1) >= SIMILAR)
        links.append([similar, partners[similar]])
    ends = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(messages), len(messages)))
    return connected_components(graph, directed=False)[1]
