"""StackText's eight attributes (section 3.2), each divided by the largest value that training saw.

A stream does not know the day's longest and shortest title and text until the day is over. So each
attribute of the day either comes with the message, or is a median that was frozen at training time.
"""

import math
from collections.abc import Sequence
from typing import get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from schemas.errors import MissingAttribute
from schemas.message import Message
from schemas.recipe import DayAttribute

DAY_ATTRIBUTES: tuple[str, ...] = get_args(DayAttribute)
ATTRIBUTES = ("title_length", "text_length", *DAY_ATTRIBUTES)
FIXED_POINT = 4096  # the runtimes carry whole numbers, so features travel as multiples of 1 / this


def measure(messages: Sequence[Message], frozen: dict[str, float]) -> NDArray[np.float64]:
    rows = []
    for message in messages:
        of_the_day = [frozen[name] if name in frozen else _supplied(message, name) for name in DAY_ATTRIBUTES]
        rows.append([len(message.title), len(message.text), *of_the_day])
    return np.array(rows)


def _supplied(message: Message, name: str) -> float:
    try:
        value = float(message.field(name))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise MissingAttribute(
            f'A message has no "{name}", or it is not a number of zero or more, and this recipe reads it. '
            f'Add it to every message, or train with "{name}" taken out of `supplied` in the recipe.'
        )
    return value


class Attributes(msgspec.Struct, frozen=True):
    frozen: dict[str, float]  # the producer supplies the day's other attributes
    largest: list[float]

    def __call__(self, messages: Sequence[Message]) -> NDArray[np.float64]:
        return np.minimum(measure(messages, self.frozen) / self.largest, 1)
