"""Reads messages from the files that offices keep: workbooks, CSV, TSV and JSON Lines."""

import gzip
import logging
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from io import BufferedReader
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from schemas.errors import PaidanError
from schemas.layout import AUTOMATIC, Layout
from schemas.message import DATE
from training.reading.dates import days_of
from training.reading.delimited import delimited_rows
from training.reading.json_lines import json_rows
from training.reading.row import BadRow, BadRowCount, OnBadRow, Row, stop
from training.reading.text import HEAD_BYTES, TextFile
from training.reading.web_pages import MARKUP, web_page_rows
from training.reading.workbooks import SIGNATURES, workbook_rows

__all__ = ["BadRow", "BadRowCount", "OnBadRow", "Row", "batches", "read_labelled", "read_rows", "read_whole"]

log = logging.getLogger(__name__)


def read_rows(path: Path, on_bad_row: OnBadRow = stop, layout: Layout = AUTOMATIC) -> Iterator[Row]:
    """Every row in order. What is not a row, such as a title or a total, is counted in the log."""
    empty = True
    try:
        for row in _rows(path, layout):
            empty = False
            if isinstance(row, BadRow):
                on_bad_row(row)
            else:
                yield row
    except (OSError, EOFError, zlib.error) as error:
        raise PaidanError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    if empty:
        raise PaidanError(f"{path} holds no rows.")


def read_whole(
    path: Path, layout: Layout = AUTOMATIC, skip_bad_rows: bool = False, labelled: bool = False
) -> list[Row]:
    """It reads on past a bad row, so that one run tells how much is wrong."""
    rows, bad_rows = [], BadRowCount()
    for row in read_rows(path, bad_rows, layout):
        if labelled and row.label is None:
            bad_rows(row.without_label())
        else:
            rows.append(row)
    if bad_rows and not (skip_bad_rows and rows):
        more = f" {len(bad_rows):,} rows are bad: {bad_rows}." if len(bad_rows) > 1 else ""
        advice = " --skip-bad-rows goes on without bad rows." if rows else ""
        raise PaidanError(f"{next(iter(bad_rows.first.values()))}{more}{advice}")
    if bad_rows:
        log.warning("Left out %s.", bad_rows)
    return _with_iso_dates(rows)


def _with_iso_dates(rows: list[Row]) -> list[Row]:
    """Masking would hide a date such as 20240701. The record that a row makes keeps it as it was."""
    written = [row.message.field(DATE) for row in rows]
    return [
        replace(row, message=replace(row.message, extra_fields=((DATE, str(day)),)))
        if day and not cell.startswith(str(day))
        else row
        for row, cell, day in zip(rows, written, days_of(written), strict=True)
    ]


def read_labelled(
    paths: Iterable[Path], layout: Layout = AUTOMATIC, skip_bad_rows: bool = False
) -> list[tuple[Row, str]]:
    return [(row, str(row.label)) for path in paths for row in read_whole(path, layout, skip_bad_rows, True)]


def batches(rows: Iterable[Row], most_rows: int, most_bytes: int) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(row.raw)
        if len(batch) == most_rows or size >= most_bytes:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _rows(path: Path, layout: Layout) -> Iterator[Row | BadRow]:
    """By content first, since portals name web pages and tab-separated text .xls."""
    with ExitStack() as stack:
        file = stack.enter_context(cast(BufferedReader, path.open("rb", buffering=HEAD_BYTES)))
        if file.peek().startswith(b"\x1f\x8b"):
            file = stack.enter_context(BufferedReader(gzip.GzipFile(fileobj=file), HEAD_BYTES))
        if file.peek().startswith(SIGNATURES):
            yield from workbook_rows(path, file, layout)
            return
        text = TextFile(path, file, layout.encoding)
        suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
        if not text.start:
            return
        if text.start.startswith("<") and MARKUP.search(text.head):
            yield from web_page_rows(text, layout)
        elif text.start.startswith(("{", "[{")) or suffixes & {".json", ".jsonl", ".ndjson"}:
            yield from json_rows(text, layout)
        else:
            yield from delimited_rows(text, layout)
