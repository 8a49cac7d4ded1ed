"""JSON Lines, and a JSON array of the same objects."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice

import msgspec

from schemas.errors import PaidanError
from schemas.inputs import MAX_INPUT_BYTES, decode_input
from schemas.layout import Layout
from schemas.message import DATE, Message
from schemas.raw_json import decode_json, field_text, top_level
from schemas.records import BadRecord, encode
from training.reading.columns import Columns
from training.reading.row import (
    ROUNDED_ID,
    BadRow,
    InputTable,
    Location,
    Row,
    iso_date,
    label_of,
    unify_line_ends,
)
from training.reading.text import ENCODING_ADVICE, TextFile

SAMPLE_OBJECTS = 50  # their keys are the file's columns
MAX_ARRAY_CHARACTERS = 2**28

_ONE_A_LINE = "Each line must be one whole JSON object."
_ADVICE = {"not_utf8": ENCODING_ADVICE, "not_json": _ONE_A_LINE, "not_object": _ONE_A_LINE}
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])
_NOT_AN_OBJECT = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

log = logging.getLogger(__name__)


def json_rows(text: TextFile, layout: Layout) -> Iterator[Row | BadRow]:
    is_array = text.start.startswith(("[{", "[]"))
    location = Location(text.path, "item" if is_array else "line")
    objects = _items(text) if is_array else _lines(text)
    sample = list(islice(objects, SAMPLE_OBJECTS))
    keys: dict[str, msgspec.Raw] = {}
    for _, raw in sample:
        with suppress(*_NOT_AN_OBJECT):
            keys |= top_level(raw)
    columns = Columns.choose(list(keys), layout, str(location)) if keys else Columns([], {})
    table = InputTable(location, columns)
    label_keys = [columns.names[place] for place in columns.chosen.get("label", ())]
    date_key = columns.names[columns.chosen["date"][0]] if "date" in columns.chosen else DATE
    rename = _KeyRenamer(columns)
    if rename.changes_keys or label_keys not in ([], ["label"]) or date_key != DATE:
        log.info("%s: %s.", location, columns)
    if not label_keys and "label" not in layout.columns:
        label_keys = ["label"]  # it may first appear further down

    for number, raw in chain(sample, objects):
        try:
            found = decode_input(rename(raw) if rename.changes_keys else raw)  # else byte for byte
        except BadRecord as bad:
            yield BadRow(location.place(number), str(bad), _ADVICE.get(bad.cause, "Mend or remove it."))
            continue
        if found.id and ROUNDED_ID.fullmatch(found.id):
            yield table.rounded_id(number)
        else:
            fields = top_level(raw if rename.changes_keys else found.raw)
            label, has_several = _label(tuple(bytes(fields.get(key, b"")) for key in label_keys))
            date = _text_of(bytes(fields[date_key])) if date_key in fields else ""
            dated = ((DATE, date if date_key == DATE else iso_date(date)),) if date else ()
            message = Message(
                unify_line_ends(found.message.text), unify_line_ends(found.message.title), dated
            )
            yield Row(found.id or table.id_of(number), message, label, found.raw, number, table, has_several)


def _lines(text: TextFile) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(text.lines(MAX_INPUT_BYTES + 2), start=1):
        if not line.isspace():
            yield number, line.encode(errors="surrogateescape")


def _items(text: TextFile) -> Iterator[tuple[int, bytes]]:
    pieces, size = [], 0
    for piece in text.pieces():
        pieces.append(piece.removeprefix("\ufeff" if not size else "").encode(errors="surrogateescape"))
        if (size := size + len(piece)) > MAX_ARRAY_CHARACTERS:
            raise PaidanError(
                f"{text.path} is one JSON array of over {MAX_ARRAY_CHARACTERS:,} characters, "
                "which would have to be held whole. Save it as JSON Lines."
            )
    try:
        for number, item in enumerate(decode_json(b"".join(pieces), _ITEMS), start=1):
            yield number, msgspec.json.format(item, indent=-1)
    except _NOT_AN_OBJECT as error:
        raise PaidanError(f"{text.path} starts as a JSON array, and is not one ({error}).") from None


@lru_cache(maxsize=4096)
def _label(tokens: tuple[bytes, ...]) -> tuple[str | None, bool]:
    levels = [decode_json(token, _ITEMS) if token.startswith(b"[") else [token] for token in tokens]
    return label_of([[_text_of(bytes(item)) for item in level] for level in levels])


def _text_of(token: bytes) -> str:
    """Of text or a number. A list, an object, true and null have none."""
    return field_text({"value": msgspec.Raw(token)}, "value") if token[:1] in b'"-0123456789' else ""


class _KeyRenamer:
    def __init__(self, columns: Columns) -> None:
        self._standard = {role: [columns.names[n] for n in at] for role, at in columns.renamed().items()}
        self._others = {columns.names[place]: name for name, place in columns.others().items()}
        roles_change = any(keys != [role] for role, keys in self._standard.items())
        self.changes_keys = roles_change or any(key != name for key, name in self._others.items())

    def __call__(self, raw: bytes) -> bytes:
        try:
            fields = top_level(raw)
        except _NOT_AN_OBJECT:
            return raw  # decode_input says what is wrong with it
        record: dict[str, object] = {}
        for role, keys in self._standard.items():
            present = [key for key in keys if bytes(fields.get(key, b"null")) != b"null"]
            if len(present) > 1:
                record[role] = "\n".join(field_text(fields, key) for key in present)
            elif present:
                record[role] = fields[present[0]]
        used = {key for keys in self._standard.values() for key in keys}
        others = {self._others.get(key, key): value for key, value in fields.items() if key not in used}
        return encode(record | {key: value for key, value in others.items() if key not in record})
