"""The messages that the stream benchmarks send, made from a data folder's test and unlabelled rows."""

import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from scipy.constants import golden_ratio

from schemas.message import Message
from schemas.records import encode
from training.reading import read_rows


def read(data: Path, name: str) -> tuple[list[Message], list[str | None]]:
    rows = list(read_rows(data / f"{name}.jsonl.gz"))
    return [row.message for row in rows], [row.label for row in rows]


def mixture(data: Path) -> list[Message]:
    """Shuffled, so that any stretch of it is like any other."""
    messages = read(data, "test")[0] + read(data, "unlabelled")[0]
    random.Random(0).shuffle(messages)
    return messages


def across_lengths(messages: Sequence[Message], count: int) -> list[int]:
    """Rows at even steps of length, so that a few cost as much on average as all of them."""
    order = sorted(range(len(messages)), key=lambda row: len(messages[row].title + messages[row].text))
    count = min(count, len(order))
    return [order[(2 * step + 1) * len(order) // (2 * count)] for step in range(count)]


def lengths_interleaved(messages: Sequence[Message]) -> list[Message]:
    """In an order whose start has short and long ones in their true shares, however few of it are read."""
    by_length = sorted(messages, key=lambda message: len(message.title + message.text))
    ranks = sorted(range(len(messages)), key=lambda rank: (rank + 1) * golden_ratio % 1)
    return [by_length[rank] for rank in ranks]


def of_length(messages: Sequence[Message], characters: int) -> list[Message]:
    """All their text, end to end and cut again."""
    text = "".join(message.text for message in messages)
    starts = range(0, len(text) - characters, characters)
    return [Message(text[start : start + characters]) for start in starts]


def records(messages: Sequence[Message], numbers: Iterable[int]) -> Iterator[tuple[str, bytes]]:
    """Keys and values. Each time that the messages run out, they start again with their text rotated."""
    for number in numbers:
        turn, row = divmod(number, len(messages))
        title, text = messages[row].title, messages[row].text
        cut = turn % max(1, len(text))
        yield str(number), encode({"id": str(number), "title": title, "text": text[cut:] + text[:cut]})
