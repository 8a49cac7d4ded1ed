"""The records on the wire: a portal's input, and the routed record made from it."""

import json
from typing import Annotated, Any, Literal

import msgspec

from schemas.message import Candidate, DecidedBy, Decision, Phrase, ReviewReason

Cause = Literal[
    "tombstone",
    "too_large",
    "not_utf8",
    "not_json",
    "too_deep",
    "not_object",
    "wrong_type",
    "bad_envelope",
    "no_text",
    "no_attribute",
    "model_error",
    "rejected",
    "bad_correction",
    "corrupt",
]
RawId = Annotated[msgspec.Raw, msgspec.Meta(extra_json_schema={"type": ["string", "number", "null"]})]
Closure = Literal["spam", "duplicate", "outside_remit"]
Outcome = Literal["routed", "review", "dead", "closed"]


class BadRecord(Exception):
    """A record that cannot be routed. Its text never quotes the record."""

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause

    def __reduce__(self) -> tuple[type, tuple[Cause, str]]:
        """So that it can come back from another process."""
        return type(self), (self.cause, str(self))


class InputRecord(msgspec.Struct, gc=False):
    """What a portal sends: UTF-8 JSON with a text or a title. Any other fields pass through untouched."""

    id: RawId = msgspec.field(default_factory=msgspec.Raw)
    title: str | None = None
    text: str | None = None


class RecordLocation(msgspec.Struct, frozen=True, gc=False):
    """Where a record is in Kafka. As a `source`, where the message was first read."""

    topic: str
    partition: int
    offset: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"


class RoutedRecord(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """A message and the decision on it. Keep the highest revision of each stream and id."""

    stream: str
    id: str
    revision: int
    label: str
    confidence: float
    review: bool
    review_reason: ReviewReason | None = None  # when it was the model that asked for review
    candidates: tuple[Candidate, ...]
    decided_by: DecidedBy
    rule: str | None = None
    copy: bool = False
    shadow_of: str | None = None
    sent_to: str | None = None  # the topic that holds it, which a correction carries back
    previous_label: str | None = None
    by: str | None = None
    closed: Closure | None = None
    withdrawn: bool = False
    restated: bool = False  # its revision was raised to settle a conflict
    summary: str | None = None
    phrases: tuple[Phrase, ...] = ()
    model: str
    source: RecordLocation | None = None
    message: Annotated[msgspec.Raw, msgspec.Meta(extra_json_schema={"type": "object"})]


class StatusRecord(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """Where a message went. It holds none of the message's text."""

    stream: str
    id: str
    revision: int
    outcome: Outcome
    topic: str
    label: str | None = None
    cause: Cause | None = None


encode = msgspec.json.Encoder().encode


def json_schema(kind: type, ref_template: str = "#/$defs/{name}") -> dict[str, Any]:
    schema = msgspec.json.schema(kind, ref_template=ref_template)
    if kind is InputRecord:
        not_blank = {"type": "string", "pattern": r"\S"}
        schema["anyOf"] = [
            {"required": [name], "properties": {name: not_blank}} for name in ("text", "title")
        ]
    return json.loads(json.dumps(schema))  # a default of () is [] in JSON


def routed_record(
    stream: str, id: str, decision: Decision, model: str, raw: bytes, source: RecordLocation | None = None
) -> RoutedRecord:
    return RoutedRecord(
        stream=stream,
        id=id,
        revision=0,
        label=decision.label,
        confidence=decision.confidence,
        review=decision.review,
        review_reason=decision.review_reason,
        candidates=decision.candidates,
        decided_by=decision.decided_by,
        summary=decision.summary,
        phrases=decision.phrases,
        model=model,
        source=source,
        message=msgspec.Raw(raw),
    )
