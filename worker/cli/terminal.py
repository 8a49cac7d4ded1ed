"""Keeps other people's text from acting on a terminal."""

from collections.abc import Mapping


def printable(text: str) -> str:
    """One line, with escape codes and other control characters turned into spaces."""
    return "".join(character if character.isprintable() else " " for character in text)


def tally(causes: Mapping[str, int]) -> str:
    parts = ", ".join(f"{cause} {count:,}" for cause, count in sorted(causes.items()))
    return printable(f"{sum(causes.values()):,} ({parts})") if causes else "0"
