"""From a record's value to the messages in it. Nothing here touches Kafka or a model."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal

import msgspec

from schemas.config.envelope import SIGNS, Envelope, compiled
from schemas.config.stream import Stream
from schemas.inputs import Deleted, Input, checked_json, decode_input, find_id, not_json
from schemas.raw_json import children, decode_json, without_half_emoji
from schemas.records import BadRecord

Skipped = Literal["delete", "tombstone", "no_message"]

# Decimal, so that a row which an expression builds keeps every digit.
_VALUES = msgspec.json.Decoder(float_hook=Decimal)
_encode = msgspec.json.Encoder(decimal_format="number").encode
_EXPRESSION_ERRORS = (ValueError, TypeError, ArithmeticError)  # JMESPath's own are ValueErrors


class BadInput(msgspec.Struct, frozen=True):
    id: str | None
    problem: BadRecord
    raw: bytes | None


Row = Input | BadInput | Skipped


def decode_record(value: bytes | None, stream: Stream, unwrapped: bool = False) -> list[Row]:
    """What became of each row, in order. There is always at least one.

    `unwrapped` says that the value is one row, already out of any envelope.
    """
    if value is None:
        detail = 'the record has no value. If it follows a delete, set envelope = "debezium" for the stream'
        return ["tombstone" if stream.envelope else BadInput(None, BadRecord("tombstone", detail), None)]
    if stream.envelope is None or unwrapped:
        return [_decode_row(value, stream)]
    try:
        rows = _unwrap(checked_json(value, stream.max_bytes), stream.envelope)
    except BadRecord as problem:
        return [BadInput(None, problem, value)]
    return [_decode_row(row, stream) if isinstance(row, bytes) else row for row in rows]


def _decode_row(raw: bytes, stream: Stream) -> Row:
    try:
        return decode_input(raw, stream.fields.names, stream.max_bytes, refuse_deleted=True)
    except Deleted:
        return "delete"
    except BadRecord as problem:
        return _bad_row(raw, stream, problem)


def _bad_row(raw: bytes, stream: Stream, problem: BadRecord) -> BadInput:
    """Where the text may be further in, the detail names the setting that would find it."""
    id, advice = find_id(raw, stream.fields.id), ""
    if problem.cause in ("no_text", "not_object"):
        record = None
        with suppress(BadRecord):
            record = _parse(checked_json(raw, stream.max_bytes))
        if advice := _preset_advice(record, stream.envelope):
            id = None  # it is the envelope's, and may well be that of some other message
        elif isinstance(record, list):
            advice = '. For a list of messages, set envelope = {rows = "@"} for the stream'
        elif isinstance(record, dict) and any(isinstance(each, dict | list) for each in record.values()):
            advice = '. For a nested field, give its path, as in fields = {text = "data.content"}'
    return BadInput(id, BadRecord(problem.cause, f"{problem}{advice}"), raw)


def _preset_advice(record: Any, envelope: Envelope | None) -> str:
    for name, sign in SIGNS.items():
        with suppress(*_EXPRESSION_ERRORS):
            if compiled(sign).search(record):
                advice = f'. It looks like an envelope: set envelope = "{name}" for the stream'
                return "" if envelope and envelope.preset == name else advice
    return ""


def _unwrap(raw: bytes, envelope: Envelope) -> Sequence[bytes | Skipped]:
    if (record := _parse(raw)) is None:
        return ["tombstone"]  # some converters write it as null
    found = _search(envelope, "rows", record)
    rows = found if isinstance(found, list) else [found]
    if _holds(envelope, "deleted", record):
        return ["delete"] * max(1, len(rows))
    if _holds(envelope, "skipped", record) or not rows:
        return ["no_message"]
    if found is None:  # a wrong setting must not drop messages in silence
        advice = _preset_advice(record, envelope)
        raise BadRecord("bad_envelope", f"envelope.rows finds nothing in the record{advice}")
    if len(rows) > envelope.max_rows:
        detail = f"the record has {len(rows):,} rows and envelope.max_rows is {envelope.max_rows:,}"
        raise BadRecord("too_large", detail)
    written = _as_written(rows, record, raw)
    try:
        # A string is taken to hold the row's JSON, as some connectors send it.
        return [
            written.get(id(row)) or (row.encode() if isinstance(row, str) else _encode(row)) for row in rows
        ]
    except _EXPRESSION_ERRORS:
        raise BadRecord("bad_envelope", "envelope.rows gives something that is not JSON") from None


def _parse(raw: bytes) -> Any:
    try:
        return decode_json(raw, _VALUES)
    except (msgspec.DecodeError, ArithmeticError):
        raise not_json(raw) from None


def _search(envelope: Envelope, setting: str, record: Any) -> Any:
    try:
        expression = getattr(envelope, setting)
        return compiled(expression).search(record) if expression else None
    except _EXPRESSION_ERRORS:  # its text would quote the record
        raise BadRecord("bad_envelope", f"envelope.{setting} meets a value of the wrong type") from None


def _holds(envelope: Envelope, setting: str, record: Any) -> bool:
    """To JMESPath the text "false" is true, so nothing but a comparison may drop a message."""
    answer = _search(envelope, setting, record)
    if answer and answer is not True:
        raise BadRecord("bad_envelope", f"envelope.{setting} must give true or false: compare with ==")
    return answer is True


def _as_written(rows: list[Any], record: Any, raw: bytes) -> dict[int, bytes]:
    """By id(), the very bytes of each row that is an object of the record, and not one made from its parts.

    JMESPath returns the objects that it was given. So the parsed record and its bytes are walked together,
    a level at a time, until every row has been met.
    """
    wanted = {id(row) for row in rows if isinstance(row, dict)}
    written: dict[int, bytes] = {}
    mended = without_half_emoji(raw)
    level = [(record, mended)]
    while level:
        written |= {id(value): part for value, part in level if id(value) in wanted}
        if len(written) == len(wanted):
            break
        level = [
            (child, bytes(child_part))
            for value, part in level
            for child, child_part in zip(
                value.values() if isinstance(value, dict) else value, children(part).values(), strict=True
            )
            if isinstance(child, dict | list)
        ]
    if mended != raw:  # half an emoji is passed on as it came
        starts = {key: mended.find(part) for key, part in written.items()}
        return {key: raw[start : start + len(written[key])] for key, start in starts.items()}
    return written
