"""The one interface that a network, an ensemble and a cascade all implement."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from schemas.message import DecidedBy, Message

Ids = NDArray[np.int64]  # a text's tokens
Probabilities = NDArray[np.float64]  # a row per message, a column per label

CANARIES = (
    Message("小区门口的公交车总是不按时来，请问什么时候能增加班次？", "公交车等太久"),
    Message("工厂夜里排放废气，气味刺鼻，孩子上学都要戴口罩。" * 12),
    Message("The street light outside the school has been broken for two weeks."),
)


def canaries_with(extra_fields: Sequence[str]) -> Sequence[Message]:
    values = tuple((name, "8") for name in extra_fields)  # it passes for a number, and for text
    return [Message(canary.text, canary.title, values) for canary in CANARIES]


@dataclass(frozen=True)
class Prediction:
    probabilities: Probabilities
    decided_by: list[DecidedBy]
    summaries: list[str | None]
    off_topic: NDArray[np.bool_]

    @classmethod
    def of(
        cls,
        probabilities: Probabilities,
        decided_by: DecidedBy = "model",
        off_topic: NDArray[np.bool_] | None = None,
    ) -> Self:
        rows = len(probabilities)
        off_topic = np.zeros(rows, bool) if off_topic is None else off_topic
        return cls(probabilities, [decided_by] * rows, [None] * rows, off_topic)


class Model(Protocol):
    runtime: str

    def predict(self, messages: Sequence[Message]) -> Prediction:
        """One row for each of at least one message, whatever else is in the batch."""

    def warm(self) -> None:
        """Run every part once, and raise if one is broken."""


def softmax(scores: NDArray[np.floating]) -> Probabilities:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True), dtype=np.float64)
    return odds / odds.sum(axis=1, keepdims=True)


class Decoded(NamedTuple):
    """What the pointer-generator wrote for one message, up to and past its end token."""

    ids: Ids
    copied_from: Ids  # for each id, a position in the source, or -1 where the source lacks it
    attention: NDArray[np.float32]  # for each source position, summed over the summary

    def until(self, end_id: int) -> "Decoded":
        length = [*self.ids.tolist(), end_id].index(end_id)
        return Decoded(self.ids[:length], self.copied_from[:length], self.attention)
