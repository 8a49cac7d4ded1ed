"""Reads one message from its JSON object, or says what is wrong with it."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import msgspec

from schemas.message import Message
from schemas.raw_json import decode_json, depth, field_json, text_of, top_level, without_half_emoji
from schemas.records import BadRecord

MAX_INPUT_BYTES = 2**20
MAX_ID_BYTES = 1000
MAX_DEPTH = 60  # common JSON parsers stop at 64, and a routed record adds a level

_DELETED = "__deleted"  # how Debezium marks a delete once it has flattened the envelope
_BRACE, _BRACKET, _BACKSLASH = b"{[\\"  # as numbers, which are quicker to look for
_REGISTRY_BYTES = 5  # Schema Registry puts a zero and the schema's id before the value
_JSON_START = re.compile(rb'\s*(?:\{\s*["}]|\[\s*[{\]])')
_AVRO_STARTS = (b"Obj\x01", b"\xc3\x01")  # a container file, and a single object
_PLAIN_NAME = re.compile(r'[^.["\\\x00-\x1f]+')  # not a path, and one that msgspec can rename a field to
_ANY = msgspec.json.Decoder(msgspec.Raw)
_TEXT_OR_NULL = msgspec.json.Decoder(str | None)


class FieldNames(msgspec.Struct, frozen=True, cache_hash=True):
    """What a portal calls the three fields. Each is a name, or a path such as data.content."""

    id: str = "id"
    title: str = "title"
    text: str = "text"


STANDARD_FIELDS = FieldNames()


class Input(msgspec.Struct, frozen=True, gc=False):
    id: str | None
    message: Message
    raw: bytes


class Deleted(Exception):
    """The object stands for a row that has been deleted, and is no new message."""


class _Values(msgspec.Struct, gc=False):
    id: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)
    title: str | None = None
    text: str | None = None
    deleted: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)


def decode_input(
    raw: bytes,
    fields: FieldNames = STANDARD_FIELDS,
    max_bytes: int = MAX_INPUT_BYTES,
    refuse_deleted: bool = False,
) -> Input:
    raw, decode = checked_json(raw, max_bytes), _decoder(fields)
    try:
        values = decode(raw)
    except msgspec.DecodeError:
        values = _second_try(raw, fields)
    if values.deleted and refuse_deleted and text_of(bytes(values.deleted)).lower() in ("true", "1"):
        raise Deleted
    text, title = values.text or "", values.title or ""
    if not (text.strip() or title.strip()):
        raise BadRecord("no_text", f'"{fields.text}" and "{fields.title}" are both missing or blank')
    return Input(_read_id(bytes(values.id), fields.id), Message(text, title), raw)


def with_extra_fields(message: Message, raw: bytes, names: Sequence[str]) -> Message:
    """The message with these fields of its record, less any that is missing, null or blank."""
    if not names:
        return message
    fields = top_level(raw)
    tokens = {name: field_json(fields, name) for name in names}
    values = [(name, text_of(token).strip()) for name, token in tokens.items() if token != b"null"]
    return Message(message.text, message.title, tuple((name, value) for name, value in values if value))


def find_id(raw: bytes, name: str) -> str | None:
    """The id of a bad record, if that much of it can be read."""
    try:
        return _read_id(field_json(top_level(_without_prefix(raw)), name), name)
    except (BadRecord, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def checked_json(raw: bytes, max_bytes: int) -> bytes:
    """The part of a value that should be JSON, once it is safe to parse and to pass on."""
    if len(raw) > max_bytes:
        raise BadRecord("too_large", f"the record has {len(raw):,} bytes and the limit is {max_bytes:,}")
    if not raw or raw[0] != _BRACE:
        raw = _without_prefix(raw)
    try:
        raw.decode()  # msgspec checks only the fields that it reads, and all of them are passed on
    except UnicodeDecodeError as error:
        raise BadRecord(
            "not_utf8", f"the record is not UTF-8 (byte {error.start}){_format_hint(raw)}"
        ) from None
    flat = raw.find(_BRACE, 1) < 0 and _BRACKET not in raw  # finding is many times faster than counting
    if not flat and raw.count(b"{") + raw.count(b"[") > MAX_DEPTH and depth(raw) > MAX_DEPTH:
        raise BadRecord("too_deep", f"the record is nested more than {MAX_DEPTH} levels deep")
    return raw.strip()


def not_json(raw: bytes) -> BadRecord:
    return BadRecord("not_json", f"the record is not valid JSON{_format_hint(raw)}")


def _without_prefix(raw: bytes) -> bytes:
    if raw.startswith(b"\0") and _JSON_START.match(raw, _REGISTRY_BYTES):
        return raw[_REGISTRY_BYTES:]
    return raw.removeprefix(BOM_UTF8)


def _format_hint(raw: bytes) -> str:
    if raw.startswith(_AVRO_STARTS):
        return ": it is Avro. Have the producer send JSON"
    if raw.startswith(b"\0") and not raw.startswith(b"\0{"):  # the second is UTF-16
        return ": it looks like Avro or Protobuf from Schema Registry. Have the producer send JSON"
    return ": it looks like GBK. Have the producer send UTF-8" if _looks_like_gbk(raw) else ""


def _looks_like_gbk(raw: bytes) -> bool:
    """Damaged UTF-8 and Latin-1 can be valid GBK too, but then it spells mostly rare characters."""
    try:
        wide = [character for character in raw.decode("gb18030")[:10_000] if not character.isascii()]
    except UnicodeDecodeError:
        return False
    common = sum(bool(character.encode("gb2312", "ignore")) for character in wide)
    as_utf8 = raw.decode(errors="replace")
    damaged = as_utf8.count("\ufffd")
    intact = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - damaged
    return 2 * common > len(wide) and 2 * damaged > intact


@cache
def _decoder(fields: FieldNames) -> Callable[[bytes], _Values]:
    """Plain names are read in one pass, which is several times faster than following paths."""
    names = msgspec.structs.asdict(fields)
    if _DELETED in names.values() or not all(map(_PLAIN_NAME.fullmatch, names.values())):
        return partial(_decode_paths, fields)
    shape: Any = [
        (each.name, each.type, getattr(_Values(), each.name)) for each in msgspec.structs.fields(_Values)
    ]
    kind: Any = msgspec.defstruct("Values", shape, rename=names | {"deleted": _DELETED}, gc=False)
    return msgspec.json.Decoder(kind).decode


def _decode_paths(fields: FieldNames, raw: bytes) -> _Values:
    found = top_level(raw)
    return _Values(
        id=msgspec.Raw(field_json(found, fields.id)),
        title=_TEXT_OR_NULL.decode(field_json(found, fields.title) or b"null"),
        text=_TEXT_OR_NULL.decode(field_json(found, fields.text) or b"null"),
        deleted=msgspec.Raw(_mark_of_deletion(found, fields.text)),
    )


def _mark_of_deletion(found: Mapping[str, msgspec.Raw], text_path: str) -> bytes:
    """A path such as data[0].text reaches the row in Canal's or Maxwell's delete as well as in an insert."""
    if "table" in found and field_json(found, "type").lower() == b'"delete"':
        return b"true"
    return field_json(found, _DELETED) or field_json(found, f"{text_path.rpartition('.')[0]}.{_DELETED}")


def _second_try(raw: bytes, fields: FieldNames) -> _Values:
    """msgspec stops at the first surprise, so it has not yet seen whether the rest is JSON."""
    try:
        decode_json(raw, _ANY)
    except msgspec.DecodeError:
        raise not_json(raw) from None
    if not raw.startswith(b"{"):
        raise BadRecord("not_object", "the record is not a JSON object") from None
    try:
        return _decoder(fields)(without_half_emoji(raw))
    except msgspec.DecodeError:
        raise BadRecord("wrong_type", f'"{fields.text}" and "{fields.title}" must be strings') from None


def _read_id(token: bytes, name: str) -> str | None:
    if len(token) > MAX_ID_BYTES:
        raise BadRecord("too_large", f'"{name}" is longer than {MAX_ID_BYTES:,} bytes')
    if token[:1] == b'"':
        id = text_of(token) if _BACKSLASH in token else token[1:-1].decode()
        return id if id.strip() else None
    if token in (b"", b"null"):
        return None
    if token[0] in b"-0123456789":
        return token.decode()  # as written: a float would round a 19-digit id
    raise BadRecord("wrong_type", f'"{name}" must be a string or a number')
