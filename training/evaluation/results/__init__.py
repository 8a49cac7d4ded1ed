"""Writes what `classify` decides, as JSON Lines, CSV or a workbook."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import msgspec

from schemas.errors import PaidanError
from schemas.records import RoutedRecord
from training.evaluation.results.spreadsheets import write_csv, write_xlsx
from training.evaluation.results.table import Table
from training.evaluation.whole_file import whole_file

_SPREADSHEETS = {".xlsx": write_xlsx, ".csv": write_csv}


def write_results(batches: Iterable[list[RoutedRecord]], out: Path | None, being_read: Path) -> None:
    """With no `out`, to standard output."""
    if out is None:
        return _write_lines(batches, sys.stdout.buffer)
    suffix = out.suffix.lower()
    if suffix not in (*_SPREADSHEETS, ".jsonl"):
        raise PaidanError(f"--out {out}: the name must end in .xlsx, .csv or .jsonl.")
    with whole_file(out, being_read) as partial:
        if suffix == ".jsonl":
            with partial.open("wb") as file:
                _write_lines(batches, file)
        else:
            _SPREADSHEETS[suffix](Table(batches, partial.with_name("rows")), partial)


def _write_lines(batches: Iterable[list[RoutedRecord]], file: BinaryIO) -> None:
    encoder = msgspec.json.Encoder()
    for records in batches:
        file.write(encoder.encode_lines(records))
