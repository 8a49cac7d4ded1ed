"""From a request's body to its messages, read as the worker reads a record."""

import re
from codecs import BOM_UTF8

import msgspec

from schemas.config.stream import Stream
from schemas.envelopes import BadInput, Skipped, decode_record
from schemas.inputs import Input, checked_json, not_json
from schemas.raw_json import without_half_emoji
from schemas.records import BadRecord
from worker.api.refusals import Refusal

_ARRAY_START = re.compile(rb"(?:%s)?\s*\[" % BOM_UTF8)
_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])
_SKIPPED: dict[Skipped, str] = {
    "delete": "the record is a delete, which is never routed",
    "tombstone": "the record is null, so it holds no message",
    "no_message": "the envelope holds no message",
}


class Asked(msgspec.Struct, gc=False):
    inputs: list[Input]
    places: list[tuple[int | None, int | None]]  # each input's index in the array, and row in its envelope
    wants_array: bool


def read_body(body: bytes, stream: Stream, unwrapped: bool, max_messages: int) -> Asked:
    """Raises a refusal for the first record that would be a dead letter, or be skipped."""
    is_array = bool(_ARRAY_START.match(body))
    inputs, places = [], []
    for number, record in enumerate(_elements(body, max_messages) if is_array else [body]):
        rows = decode_record(record, stream, unwrapped)
        for row_number, row in enumerate(rows):
            place = (number if is_array else None, row_number if len(rows) > 1 else None)
            if isinstance(row, BadInput):
                raise Refusal(row.problem.cause, str(row.problem), *place)
            if isinstance(row, str):
                raise Refusal(row, _SKIPPED[row], *place)
            inputs.append(row)
            places.append(place)
        _check_count(len(inputs), max_messages)
    return Asked(inputs, places, wants_array=is_array or len(inputs) > 1)


def _check_count(count: int, limit: int) -> None:
    if count > limit:
        raise Refusal("too_large", f"the request has over {limit:,} messages, which is serve.max_messages")


def _elements(body: bytes, limit: int) -> list[bytes]:
    """Each as it was written. msgspec refuses half an emoji, so it reads a copy with the same positions."""
    body = body.removeprefix(BOM_UTF8)
    mended = without_half_emoji(body)
    try:
        found = _ARRAY.decode(mended)
    except (msgspec.DecodeError, RecursionError):
        problem = _fault_in(body)
        raise Refusal(problem.cause, str(problem)) from None
    _check_count(len(found), limit)
    elements, end = [], body.index(b"[") + 1
    for element in map(bytes, found):
        start = mended.index(element, end)
        end = start + len(element)
        elements.append(body[start:end])
    return elements


def _fault_in(array: bytes) -> BadRecord:
    try:
        return not_json(checked_json(array, len(array)))
    except BadRecord as problem:
        return problem
