"""The records on the wire: a portal's input, and the routed record made from it."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec.structs import asdict, astuple

from schemas.message import Candidate, DecidedBy, Decision, Message, Phrase, ReviewReason

MAX_INPUT_BYTES = 2**20
MAX_ID_BYTES = 1000
MAX_DEPTH = 60  # common JSON parsers stop at 64, and a routed record adds a level

Cause = Literal[
    "tombstone",
    "too_large",
    "not_utf8",
    "not_json",
    "too_deep",
    "not_object",
    "wrong_type",
    "no_text",
    "no_attribute",
    "model_error",
    "rejected",
    "bad_correction",
]
RawId = Annotated[msgspec.Raw, msgspec.Meta(extra_json_schema={"type": ["string", "number", "null"]})]
Closure = Literal["spam", "duplicate", "outside_remit"]
Outcome = Literal["routed", "review", "dead", "closed"]
T = TypeVar("T")

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_BRACKET = re.compile(rb"[][{}]")
# Whole pairs and other escapes are matched too, so that only a true half reaches the group.
_ESCAPE = re.compile(rb"\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})|\\.", re.IGNORECASE)
_TEXT = msgspec.json.Decoder(str)
_TOP_LEVEL = msgspec.json.Decoder(dict[str, msgspec.Raw])


class BadRecord(Exception):
    """A record that cannot be routed. Its text never quotes the record."""

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


class FieldNames(msgspec.Struct, frozen=True, cache_hash=True):
    """What a portal calls the three fields."""

    id: str = "id"
    title: str = "title"
    text: str = "text"


STANDARD_FIELDS = FieldNames()


class Input(msgspec.Struct, frozen=True, gc=False):
    id: str | None
    message: Message
    raw: bytes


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


def decode_json(raw: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    """Decode, reading half an emoji (a lone surrogate escape) as U+FFFD where msgspec would refuse it."""
    try:
        return decoder.decode(raw)
    except msgspec.DecodeError:
        return decoder.decode(_ESCAPE.sub(lambda match: rb"\ufffd" if match[1] else match[0], raw))


def decode_input(
    raw: bytes | None, fields: FieldNames = STANDARD_FIELDS, max_bytes: int = MAX_INPUT_BYTES
) -> Input:
    if raw is None:
        raise BadRecord("tombstone", "the record has no value")
    if len(raw) > max_bytes:
        raise BadRecord("too_large", f"the record has {len(raw):,} bytes and the limit is {max_bytes:,}")
    try:
        raw.decode()  # msgspec checks only the fields that it reads, and all of them are passed on
    except UnicodeDecodeError as error:
        raise BadRecord("not_utf8", f"the record is not UTF-8 (byte {error.start})") from None
    raw = raw.removeprefix(BOM_UTF8).strip()
    flat = raw.find(b"{", 1) < 0 and raw.find(b"[") < 0  # finding is many times faster than counting
    if not flat and raw.count(b"{") + raw.count(b"[") > MAX_DEPTH and _depth(raw) > MAX_DEPTH:
        raise BadRecord("too_deep", f"the record is nested more than {MAX_DEPTH} levels deep")
    try:
        id, title, text = astuple(decode_json(raw, _input_decoder(fields)))
    except msgspec.ValidationError:
        raise _wrong_shape(raw, fields) from None
    except msgspec.DecodeError:
        raise BadRecord("not_json", "the record is not valid JSON") from None
    text, title = text or "", title or ""
    if not (text.strip() or title.strip()):
        raise BadRecord("no_text", f'"{fields.text}" and "{fields.title}" are both missing or blank')
    return Input(_read_id(bytes(id), fields.id), Message(text, title), raw)


def with_extra_fields(message: Message, raw: bytes, names: Sequence[str]) -> Message:
    """The message with these fields of its record, less any that is missing, null or blank."""
    if not names:
        return message
    fields = top_level(raw)
    values = {name: field_text(fields, name) for name in names if bytes(fields.get(name, b"")) != b"null"}
    return Message(message.text, message.title, tuple(pair for pair in values.items() if pair[1]))


def top_level(raw: bytes) -> dict[str, msgspec.Raw]:
    return decode_json(raw, _TOP_LEVEL)


def field_text(fields: dict[str, msgspec.Raw], name: str) -> str:
    """A string's text, or any other value as it is written, so that 430102 and "430102" are alike."""
    token = bytes(fields.get(name, b""))
    return decode_json(token, _TEXT).strip() if token.startswith(b'"') else token.decode()


def find_id(raw: bytes | None, name: str) -> str | None:
    """The id of a bad record, if that much of it can be read."""
    try:
        return _read_id(bytes(top_level((raw or b"").removeprefix(BOM_UTF8)).get(name, b"")), name)
    except (BadRecord, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


@cache
def _input_decoder(fields: FieldNames) -> msgspec.json.Decoder[Any]:
    """InputRecord's, under the stream's own names."""
    shape: Any = [
        (field.name, field.type, getattr(InputRecord(), field.name))
        for field in msgspec.structs.fields(InputRecord)
    ]
    return msgspec.json.Decoder(msgspec.defstruct("Fields", shape, rename=asdict(fields), gc=False))


def _read_id(token: bytes, name: str) -> str | None:
    if len(token) > MAX_ID_BYTES:
        raise BadRecord("too_large", f'"{name}" is longer than {MAX_ID_BYTES:,} bytes')
    if token[:1] == b'"':
        id = decode_json(token, _TEXT)
        return id if id.strip() else None
    if token in (b"", b"null"):
        return None
    if token[0] in b"-0123456789":
        return token.decode()  # as written: a float would round a 19-digit id
    raise BadRecord("wrong_type", f'"{name}" must be a string or a number')


def _depth(raw: bytes) -> int:
    brackets = _BRACKET.findall(_STRING.sub(b"", raw))
    return max(accumulate(1 if bracket in b"[{" else -1 for bracket in brackets), default=0)


def _wrong_shape(raw: bytes, fields: FieldNames) -> BadRecord:
    """msgspec stops at the first surprise, so it has not yet seen whether the rest is JSON."""
    try:
        decode_json(raw, msgspec.json.Decoder(msgspec.Raw))
    except msgspec.DecodeError:
        return BadRecord("not_json", "the record is not valid JSON")
    if not raw.startswith(b"{"):
        return BadRecord("not_object", "the record is not a JSON object")
    return BadRecord("wrong_type", f'"{fields.text}" and "{fields.title}" must be strings')
