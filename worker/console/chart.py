"""Lays out the overview's chart of messages by department."""

from collections import Counter
from collections.abc import Sequence
from math import ceil, floor, log10
from typing import NamedTuple

from worker.state.redis import HOUR
from worker.state.traffic import REVIEW, added

COLOURS = 8  # the last is shared by all the smaller departments


class Block(NamedTuple):
    colour: int
    label: str  # empty for the shared colour
    size: int
    below: int


class Bar(NamedTuple):
    start: float
    blocks: list[Block]


class Chart(NamedTuple):
    bars: list[Bar]
    top: int
    labels: list[tuple[str, int, int]]  # with its count and colour, the largest first
    messages: int
    reviewed: int


def chart(hours: range, traffic: Sequence[Counter[str]], hours_a_bar: int) -> Chart:
    totals = added(traffic)
    reviewed = totals.pop(REVIEW, 0)
    ranked = [label for label, _ in totals.most_common()]
    # By name, so that a department keeps its colour when it overtakes another.
    own = sorted(ranked if len(ranked) <= COLOURS else ranked[: COLOURS - 1])
    colours = {label: colour for colour, label in enumerate(own)}
    bars, tallest = [], 1
    for at in range(0, len(hours), hours_a_bar):
        counts = added(traffic[at : at + hours_a_bar])
        counts.pop(REVIEW, None)
        parts = [(colour, label, counts.pop(label, 0)) for label, colour in colours.items()]
        blocks, height = [], 0
        for colour, label, count in [*parts, (COLOURS - 1, "", counts.total())]:
            if count:
                blocks.append(Block(colour, label, count, height))
                height += count
        bars.append(Bar(hours[at] * HOUR, blocks))
        tallest = max(tallest, height)
    step = 2 * 10 ** max(0, floor(log10(tallest / 2)))  # the axis is marked at its top and its middle
    labels = [(label, totals[label], colours.get(label, COLOURS - 1)) for label in ranked]
    return Chart(bars, ceil(tallest / step) * step, labels, totals.total(), reviewed)
