"""What a model reads, and what it decides."""

from typing import Literal

import msgspec

DecidedBy = Literal["fast", "ensemble", "model", "rule", "person"]


class Message(msgspec.Struct, frozen=True, gc=False):
    text: str
    title: str = ""


class Candidate(msgspec.Struct, frozen=True, gc=False):
    label: str
    confidence: float


class Decision(msgspec.Struct, frozen=True, gc=False):
    label: str
    confidence: float
    review: bool
    candidates: tuple[Candidate, ...]
    decided_by: DecidedBy
    summary: str | None = None
