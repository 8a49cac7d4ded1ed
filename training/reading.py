"""Reads messages from JSON Lines files, plain or gzipped."""

import gzip
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec

from schemas.errors import PaidanError
from schemas.message import Message
from schemas.records import MAX_INPUT_BYTES, BadRecord, decode_input, decode_json

_ADVICE = {
    "not_utf8": "Save the file as JSON Lines in UTF-8.",
    "not_json": "Each line must be one whole JSON object.",
    "not_object": "Each line must be one whole JSON object.",
}


class Row(msgspec.Struct, frozen=True, gc=False):
    id: str
    message: Message
    label: str | None
    raw: bytes
    line: int


class _Labelled(msgspec.Struct):
    label: object = None


_LABEL = msgspec.json.Decoder(_Labelled)


def read_rows(path: Path, on_bad_row: Callable[[PaidanError], None] | None = None) -> Iterator[Row]:
    """Every row in order. A bad one raises, unless there is someone to tell."""
    empty = True
    for number, line in enumerate(_lines(path), start=1):
        if not line.removeprefix(BOM_UTF8).strip():
            continue
        empty = False
        try:
            found = decode_input(line)
        except BadRecord as bad:
            error = PaidanError(
                f"{path}, line {number}: {bad}. {_ADVICE.get(bad.cause, 'Mend or remove it.')}"
            )
            if on_bad_row is None:
                raise error from None
            on_bad_row(error)
        else:
            yield Row(
                found.id or f"{path.name}:{number}", found.message, _label(found.raw), found.raw, number
            )
    if empty:
        raise PaidanError(f"{path} holds no rows.")


def read_labelled(paths: Iterable[Path]) -> list[tuple[Row, str]]:
    labelled: list[tuple[Row, str]] = []
    for path in paths:
        for row in read_rows(path):
            if row.label is None:
                raise PaidanError(
                    f'{path}, line {row.line}: "label" is blank, or not text or a whole number. '
                    "Fill it in, or move the row to a file given with --unlabelled."
                )
            labelled.append((row, row.label))
    return labelled


def _label(raw: bytes) -> str | None:
    label = decode_json(raw, _LABEL).label
    return (str(label).strip() or None) if type(label) in (str, int) else None


def _lines(path: Path) -> Iterator[bytes]:
    limit = MAX_INPUT_BYTES + 1
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            while line := file.readline(limit):
                yield line
                # The rest of a line past the limit is skipped, never held in memory.
                while len(line) == limit and not line.endswith(b"\n"):
                    line = file.readline(limit)
    except (OSError, EOFError, zlib.error) as error:
        raise PaidanError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
