"""What a model reads, and what it decides."""

from collections.abc import Iterable
from typing import Literal

import msgspec

DecidedBy = Literal["fast", "ensemble", "model", "rule", "person"]
ReviewReason = Literal["unsure", "off_topic", "little_evidence", "under_target", "manual_unit"]
DATE = "date"


class Message(msgspec.Struct, frozen=True, gc=False):
    text: str
    title: str = ""
    # Names and values of the other fields that a version reads. Stored rows call them "attributes".
    extra_fields: tuple[tuple[str, str], ...] = msgspec.field(default=(), name="attributes")

    def field(self, name: str) -> str:
        return dict(self.extra_fields).get(name, "")

    def has(self, names: Iterable[str]) -> bool:
        return all(self.field(name) for name in names)


class Candidate(msgspec.Struct, frozen=True, gc=False):
    label: str
    confidence: float


class Phrase(msgspec.Struct, frozen=True, gc=False):
    """Words of the title or the text, exactly as they were written, that speak for a label."""

    text: str
    weight: float  # how far the label's log-odds fall without them


class Decision(msgspec.Struct, frozen=True, gc=False):
    label: str
    confidence: float
    review: bool
    candidates: tuple[Candidate, ...]
    decided_by: DecidedBy
    summary: str | None = None
    review_reason: ReviewReason | None = None
    phrases: tuple[Phrase, ...] = ()

    @property
    def first_candidate(self) -> Candidate:
        """It differs from the label where the message is dispatched to a parent."""
        return self.candidates[0] if self.candidates else Candidate(self.label, self.confidence)
