"""Traditional Chinese as Simplified. It stands apart from `normalising` so that reading needs no numpy."""

from functools import cache
from pathlib import Path


@cache
def to_simplified() -> dict[int, int]:
    """A table for `str.translate`."""
    lines = (Path(__file__).parent / "data" / "simplified.txt").read_text(encoding="utf-8").splitlines()
    pairs = " ".join(line for line in lines if not line.startswith("#")).split()
    return {ord(pair[0]): ord(pair[1]) for pair in pairs}
