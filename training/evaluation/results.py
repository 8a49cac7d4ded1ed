"""Writes what `classify` decides, as JSON Lines, CSV or a workbook."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec

from schemas.errors import PaidanError
from schemas.raw_json import decode_json, top_level
from schemas.records import RoutedRecord, encode
from training.evaluation.spreadsheets import WRITERS, Cell, Table
from training.evaluation.whole_file import whole_file
from training.reading.columns import distinct

CELL_UNITS = 32_766  # UTF-16 units in one of Excel's cells, less one for what CSV may put in front
MOST_COLUMNS = 16_384

_TEXT = msgspec.json.Decoder(str)
_SPOOLED_ROW = msgspec.json.Decoder(tuple[dict[str, Cell], dict[str, str]])


def write_results(batches: Iterable[list[RoutedRecord]], out: Path | None, being_read: Path) -> None:
    """With no `out`, to standard output."""
    if out is None:
        return _write_lines(batches, sys.stdout.buffer)
    suffix = out.suffix.lower()
    if suffix not in (".xlsx", ".csv", ".jsonl"):
        raise PaidanError(f"--out {out}: the name must end in .xlsx, .csv or .jsonl.")
    with whole_file(out, being_read) as partial:
        if suffix == ".jsonl":
            with partial.open("wb") as file:
                _write_lines(batches, file)
        else:
            results = _ResultTable(batches, partial.with_name("rows"))
            WRITERS[suffix](Table(results.header, results, results.count), partial)


def _write_lines(batches: Iterable[list[RoutedRecord]], file: BinaryIO) -> None:
    encoder = msgspec.json.Encoder()
    for records in batches:
        file.write(encoder.encode_lines(records))


class _ResultTable:
    """The last record can bring a new field or a longer text, so the rows wait on disk for their header."""

    def __init__(self, batches: Iterable[list[RoutedRecord]], spool: Path) -> None:
        self._spool, self.count = spool, 0
        self._is_filled: dict[str, bool] = {}  # whether any row fills the column
        self._cell_counts = {"id": 1}  # how many cells the longest value takes
        with spool.open("wb") as file:
            for record in (record for records in batches for record in records):
                decided, fields = _decision_cells(record), _message_cells(record)
                self._widen(decided, fields)
                file.write(encode((decided, fields)) + b"\n")
                self.count += 1
        self._shown = [name for name, filled in self._is_filled.items() if filled]
        # No name here is one that the reader takes for a label, so a guess is never learnt as the truth.
        names = [
            name if n == 0 else f"{name} (continued)"
            for name, cells in self._cell_counts.items()
            for n in range(cells)
        ]
        self.header = distinct(["id", *self._shown, *(name[:255] for name in names[1:])])

    def _widen(self, decided: dict[str, Cell], fields: dict[str, str]) -> None:
        for name, value in decided.items():
            self._is_filled[name] = self._is_filled.get(name, False) or value != ""
        for name, text in fields.items():
            if name not in self._cell_counts or len(text) > CELL_UNITS // 2:
                self._cell_counts[name] = max(self._cell_counts.get(name, 1), len(_pieces(text)))
                if sum(self._cell_counts.values()) + len(decided) > MOST_COLUMNS:
                    raise PaidanError(f"The rows have over {MOST_COLUMNS:,} fields. Write .jsonl instead.")

    def __iter__(self) -> Iterator[list[Cell]]:
        with self._spool.open("rb") as file:
            for decided, fields in map(_SPOOLED_ROW.decode, file):
                row: list[Cell] = []
                for name, cells in self._cell_counts.items():
                    text = fields.get(name, "")
                    row += [text] if cells == 1 else (_pieces(text) + [""] * cells)[:cells]
                id, *others = row
                yield [id, *(decided[name] for name in self._shown), *others]


def _decision_cells(record: RoutedRecord) -> dict[str, Cell]:
    second, third, *_ = (*record.candidates[1:], None, None)
    return {
        "predicted_label": record.label,
        "confidence": record.confidence,
        "review": "yes" if record.review else "no",
        "review_reason": record.review_reason or "",
        "why": " | ".join(phrase.text for phrase in record.phrases),
        "second_choice": second.label if second else "",
        "third_choice": third.label if third else "",
        "summary": record.summary or "",
        "model": record.model,
    }


def _message_cells(record: RoutedRecord) -> dict[str, str]:
    """A number stays as it was written, since it may be a phone number or a 19-digit id."""
    fields = {}
    for name, value in top_level(bytes(record.message)).items():
        token = bytes(value)
        if token.startswith(b'"'):
            fields[name] = decode_json(token, _TEXT)
        else:
            fields[name] = "" if token == b"null" else token.decode()
    return fields | {"id": record.id}


def _pieces(text: str) -> list[str]:
    size = CELL_UNITS if max(text, default="") <= "\uffff" else CELL_UNITS // 2
    return [text[start : start + size] for start in range(0, len(text), size)]
