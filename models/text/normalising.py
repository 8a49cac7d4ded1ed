"""The one normalisation that every model applies, in training and in serving.

It maps one character to one character, so an offset into normalised text is also an offset into
the citizen's own words.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from models.text.simplified import to_simplified

Value = TypeVar("Value", bound=np.generic)

MAX_CHARACTERS = 20_000
SPACE = ord(" ")

# Chinese BERT vocabularies lack these, and NFKC leaves them alone or makes them longer.
_PUNCTUATION = {"“": '"', "”": '"', "‘": "'", "’": "'", "…": "。", "—": "-", "–": "-"}
_INVISIBLE = {"Cc", "Cf", "Cs", "Zs", "Zl", "Zp"}


def _fold(character: str) -> str:
    if unicodedata.category(character) in _INVISIBLE:
        return " "
    folded = _PUNCTUATION.get(character) or unicodedata.normalize("NFKC", character).lower()
    return folded if len(folded) == 1 else character


@cache
def _table() -> NDArray[np.uint32]:
    table = np.arange(0x110000, dtype=np.uint32)
    table[:0x10000] = [ord(_fold(chr(point))) for point in range(0x10000)]
    table[list(to_simplified())] = list(to_simplified().values())
    return table


def look_up(table: NDArray[Value], indices: NDArray[np.integer]) -> NDArray[Value]:
    """For indices that are known to be in range. NumPy is slower when it checks them."""
    return table.take(indices, mode="wrap")


def code_points(texts: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Every text normalised and laid end to end, and the length of each."""
    cut = [text[:MAX_CHARACTERS] for text in texts]
    raw = np.frombuffer("".join(cut).encode("utf-32-le", "surrogatepass"), np.uint32)
    return look_up(_table(), raw), np.fromiter(map(len, cut), np.int64, len(cut))


def normalise(texts: Sequence[str]) -> list[str]:
    points, lengths = code_points(texts)
    joined = points.tobytes().decode("utf-32-le")
    ends = lengths.cumsum().tolist()
    return [joined[end - length : end] for end, length in zip(ends, lengths.tolist(), strict=True)]
