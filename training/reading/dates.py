"""Reads a column of dates, in the forms that offices save. It takes the whole column to read 01/02/2024."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from dateutil import parser

_YEAR_FIRST = re.compile(r"(?:民[國国])?(\d{4}|1\d\d)\s*[-/.年]\s*(\d\d?)(?:\s*[-/.月]\s*(\d\d?))?(?!\d)")
_COMPACT = re.compile(r"((?:19|20)\d\d|1\d\d)(\d\d)(\d\d)(?:\d{4}|\d{6})?(?!\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](?:\d{4}|\d\d)(?!\d)")
_MONTH_NAME = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_EXCEL_SERIAL = re.compile(r"[3-6]\d{4}(?:\.\d+)?")
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3}|\d{6}|\.\d+)?")  # in seconds, milliseconds or microseconds
_EXCEL_START = date(1899, 12, 30)
_MINGUO_START = 1911  # Taiwan's offices write 2024 as 113
_EARLIEST = date(1971, 1, 1)  # databases write 1900 or 1970 for a date that they lack


def days_of(column: Sequence[str]) -> list[date | None]:
    """None for a cell that is no date. The month is taken to come before the day, unless one cannot."""
    cells = {cell: unicodedata.normalize("NFKC", cell).strip().lstrip("'") for cell in column}
    day_first = any(12 < int(found[1]) <= 31 for found in map(_YEAR_LAST.match, cells.values()) if found)
    days = {}
    for cell, written in cells.items():
        with suppress(ValueError, OverflowError):
            if (day := _day(written, day_first)) and day >= _EARLIEST:
                days[cell] = day
    return [days.get(cell) for cell in column]


def _day(written: str, day_first: bool) -> date | None:
    if _EXCEL_SERIAL.fullmatch(written):
        return _EXCEL_START + timedelta(days=int(float(written)))
    if found := _UNIX_TIME.fullmatch(written):
        return datetime.fromtimestamp(int(found[1]), UTC).date()
    if found := _YEAR_FIRST.match(written) or _COMPACT.match(written):
        year, month, day = (int(part or 1) for part in found.groups())
        return date(year if year > 999 else year + _MINGUO_START, month, day)
    if found := _YEAR_LAST.match(written):
        return parser.parse(found[0], dayfirst=day_first).date()
    if _MONTH_NAME.search(written):
        return parser.parse(written, default=datetime.min, ignoretz=True).date()
    return None
