"""What a model reads, and what it decides."""

from typing import Literal, get_args

import msgspec

DecidedBy = Literal["fast", "ensemble", "model", "rule", "person"]
ReviewReason = Literal["unsure", "off_topic", "little_evidence"]
# What a newspaper's producer may say of the day's edition, for the stacktext recipe.
DayAttribute = Literal["longest_title", "shortest_title", "longest_text", "shortest_text", "pages", "stage"]
DAY_ATTRIBUTES: tuple[str, ...] = get_args(DayAttribute)


class Message(msgspec.Struct, frozen=True, gc=False):
    text: str
    title: str = ""
    attributes: tuple[tuple[str, str], ...] = ()  # "date" and the day's attributes, as they were written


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
