"""Hashed TF-IDF of character 1-2-grams and of spaced words, computed for a whole batch at once."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from models.text.normalising import SPACE, code_points, look_up, normalise

Hashes = NDArray[np.uint32]

# Stored models depend on these three: changing one needs a new format number.
BITS = 22
_SINGLE = np.uint32(0x9E3779B1)
_PAIR = np.uint32(0x85EBCA6B)

MAX_ROWS = 128  # a row and a bucket share one 32-bit sort key, and the arrays stay in cache


def hash_pairs(first: Hashes, second: Hashes) -> Hashes:
    mixed = first * _SINGLE
    return (mixed ^ (mixed >> 15) ^ second) * _PAIR


def _bucket(hashes: Hashes) -> Hashes:
    return hashes >> np.uint32(32 - BITS)


def count(texts: Sequence[str]) -> csr_array:
    """How often each bucket occurs in each of at most MAX_ROWS texts."""
    points, lengths = code_points(texts)
    rows = np.repeat(np.arange(len(texts), dtype=np.uint32) << BITS, lengths)
    # A space is kept only where it ends an ASCII word: Chinese lines break in the middle of words.
    keep = points != SPACE
    keep[1:] |= keep[:-1] & (points[:-1] < 128) & (rows[1:] == rows[:-1])
    points, rows = points[keep], rows[keep]

    pairs = hash_pairs(points[:-1], points[1:])
    joined = rows[1:] == rows[:-1]
    single_keys, pair_keys = rows | _bucket(points * _SINGLE), (rows[1:] | _bucket(pairs))[joined]
    keys, counts = _tally(np.concatenate([single_keys, pair_keys, _word_keys(points, rows, pairs, joined)]))
    starts = keys.searchsorted(np.arange(len(texts) + 1, dtype=np.uint32) << BITS).astype(np.int32)
    buckets = (keys & ((1 << BITS) - 1)).view(np.int32)
    return csr_array((counts, buckets, starts), shape=(len(texts), 1 << BITS))


def _tally(keys: Hashes) -> tuple[Hashes, NDArray[np.float32]]:
    """Each key once, and how often it occurs. Sorts in place, where `np.unique` would copy."""
    keys.sort()
    changes = np.ones(len(keys) + 1, bool)
    changes[1:-1] = keys[1:] != keys[:-1]
    edges = np.flatnonzero(changes)
    return look_up(keys, edges[:-1]), np.diff(edges).astype(np.float32)


def _word_keys(points: Hashes, rows: Hashes, pairs: Hashes, joined: NDArray[np.bool_]) -> Hashes:
    """Two Latin letters say far less than two Chinese characters, so whole words count as well."""
    letter = (points >= ord("a")) & (points <= ord("z"))
    inside = np.flatnonzero(letter[:-1] & letter[1:] & joined)
    firsts = np.flatnonzero(np.diff(inside, prepend=-2) > 1)
    words = np.add.reduceat(pairs[inside], firsts, dtype=np.uint32)
    return rows[inside[firsts]] | _bucket(hash_pairs(words, words))


def count_many(texts: Sequence[str]) -> csr_array:
    parts = [count(texts[start : start + MAX_ROWS]) for start in range(0, len(texts), MAX_ROWS)]
    return parts[0] if len(parts) == 1 else vstack(parts, format="csr")


def count_whole(rows: Sequence[Sequence[str]]) -> csr_array:
    """Each of a row's values is one feature, however long: a district, or a category's code."""
    values = normalise([value for row in rows for value in row])
    buckets = _bucket(np.array([crc32(value.encode()) for value in values], np.uint32)).view(np.int32)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return csr_array((np.ones(len(values), np.float32), buckets, starts), shape=(len(rows), 1 << BITS))


def single_buckets() -> Hashes:
    """Where the characters of the Basic Multilingual Plane are counted."""
    return _bucket(np.arange(0x10000, dtype=np.uint32) * _SINGLE)


class TfIdf:
    """Turns counts into unit vectors over the buckets that training kept."""

    def __init__(self, buckets: NDArray[np.int32], scales: NDArray[np.float32]) -> None:
        self.buckets, self.scales = buckets, scales
        self._columns = np.full(1 << BITS, -1, np.int32)
        self._columns[buckets] = np.arange(len(buckets))

    def __call__(self, counts: csr_array) -> csr_array:
        columns = look_up(self._columns, counts.indices)
        known = np.flatnonzero(columns >= 0)
        columns = look_up(columns, known)
        starts = known.searchsorted(counts.indptr).astype(np.int32)
        values = (1 + np.log(look_up(counts.data, known))) * look_up(self.scales, columns)
        sizes = np.diff(starts)
        norms = np.sqrt(np.add.reduceat(values * values, starts[:-1][sizes > 0]))
        values /= np.repeat(norms, sizes[sizes > 0])
        return csr_array((values, columns, starts), shape=(len(sizes), len(self.buckets)))
