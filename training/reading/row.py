"""A message as it was read, where it came from, and the rows that cannot be read."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import Path

import msgspec

from schemas.errors import PaidanError
from schemas.inputs import with_extra_fields
from schemas.message import DATE, Message
from training.reading.columns import Columns

_SHOWN_PROBLEMS = 5
_INVISIBLE = "\0\ufeff\u200b\u200c\u200d\u200e\u200f\u2060"
_BREAK = re.compile("[\t\r\n\xa0]+")
ROUNDED_ID = re.compile(r"\d(?:\.\d+)?[Ee]\+\d+")
_DAY = re.compile(r"(\d{4})(?:[-/.年](\d\d?)[-/.月](\d\d?)(?:日|(?!\d))|(\d\d)(\d\d)(?!\d))(.*)")
_WHOLE_NUMBER = re.compile(r"-?\d+\.0")
# What spreadsheets, databases and pandas write where a value is missing.
MISSING = frozenset(
    ("#N/A", "#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NULL!", "NULL", "null", "NaN", "nan", r"\N")
)


class BadRow(msgspec.Struct, frozen=True):
    place: str
    problem: str  # in the same words for every row that has it, so that they can be counted
    advice: str = "Mend or remove the row."

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}. {self.advice}"


OnBadRow = Callable[[BadRow], None]


def stop(bad: BadRow) -> None:
    raise PaidanError(str(bad))


class BadRowCount:
    """Counts bad rows by their problem, and keeps the first of each."""

    def __init__(self, report: OnBadRow | None = None) -> None:
        self.counts: Counter[str] = Counter()
        self.first: dict[str, BadRow] = {}
        self._report = report

    def __call__(self, bad: BadRow) -> None:
        self.counts[bad.problem] += 1
        self.first.setdefault(bad.problem, bad)
        if self._report:
            self._report(bad)

    def __len__(self) -> int:
        return self.counts.total()

    def __str__(self) -> str:
        commonest = self.counts.most_common(_SHOWN_PROBLEMS)
        parts = [f"{n:,} where {problem} (first, {self.first[problem].place})" for problem, n in commonest]
        if rest := len(self) - sum(n for _, n in commonest):
            parts.append(f"{rest:,} for other reasons")
        return "; ".join(parts)


@dataclass(frozen=True)
class Location:
    """A file, or one sheet of a workbook."""

    path: Path
    unit: str  # what its parts are called: row, line or item
    sheet: str | None = None  # only where the workbook has several

    def __str__(self) -> str:
        return f"{self.path}, sheet {self.sheet!r}" if self.sheet else str(self.path)

    def place(self, line: int) -> str:
        return f"{self}, {self.unit} {line}"


@dataclass(frozen=True)
class InputTable:
    location: Location
    columns: Columns

    def id_of(self, line: int) -> str:
        """For a row that has none of its own."""
        return ":".join(filter(None, (self.location.path.name, self.location.sheet, str(line))))

    def rounded_id(self, line: int, how: str = "to a number like 4.3E+18") -> BadRow:
        return BadRow(
            self.location.place(line),
            f"a spreadsheet has rounded {self.columns.called('id')} {how}",
            'Export the column as text, or pass --id-column "" to number the rows instead.',
        )


class Row(msgspec.Struct, frozen=True, gc=False):
    id: str
    message: Message  # of the extra fields, it has only the date
    label: str | None
    raw: bytes  # as a portal would send it: JSON, with the standard names
    line: int
    table: InputTable
    has_several_labels: bool = False  # and so no label

    @property
    def place(self) -> str:
        return self.table.location.place(self.line)

    def message_with(self, extra_fields: Sequence[str]) -> Message:
        if not (names := [name for name in extra_fields if name != DATE]):
            return self.message
        others = with_extra_fields(self.message, self.raw, names).extra_fields
        return Message(self.message.text, self.message.title, self.message.extra_fields + others)

    def without_label(self) -> BadRow:
        columns = self.table.columns
        if self.has_several_labels:
            return BadRow(
                self.place,
                f"{columns.called('label')} is a list of several labels",
                "A message has one label: keep the main one, or give the row to `train` with --unlabelled.",
            )
        if "label" not in columns.chosen:
            raise columns.lacking("label", str(self.table.location))
        return BadRow(
            self.place,
            f"{columns.called('label')} is blank, or holds no label",
            "Fill it in, or move the row to a file that `train` is given with --unlabelled.",
        )


def tidy(cell: str) -> str:
    """An id or a label without its padding, and 7 where a float column has made it 7.0."""
    cell = cell.strip().strip(_INVISIBLE).strip()
    if cell in MISSING:
        return ""
    return cell[:-2] if cell.endswith(".0") and _WHOLE_NUMBER.fullmatch(cell) else cell


def unify_line_ends(text: str) -> str:
    """A workbook cannot keep the difference, and a message must read the same from every file."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def label_of(levels: list[list[str]]) -> tuple[str | None, bool]:
    """The label, from what each of its columns lists, and whether it has none because one lists several.

    Several columns make one label, such as 城乡建设/市政建设. Only the first must be filled.
    """
    tidied = [{_BREAK.sub(" ", tidy(label)) for label in level} - {""} for level in levels]
    if any(len(level) > 1 for level in tidied):
        return None, True
    if not tidied or not tidied[0]:
        return None, False
    return unicodedata.normalize("NFC", "/".join(label for level in tidied for label in level)), False


def is_date(written: str) -> bool:
    return _DAY.match(written) is not None


def iso_date(written: str) -> str:
    """Only a date that starts with its year. 01/02/2024 could be either of two, and stays as it is."""
    day, space, time = written.partition(" ")
    return _iso_day(day) + space + time


@lru_cache(maxsize=4096)  # many rows share a day
def _iso_day(written: str) -> str:
    if found := _DAY.fullmatch(written):
        year, month, day = (int(part) for part in found.groups()[:5] if part)
        time = f" {found[6]}" if found[6][:1].isdigit() else found[6]  # 2019年3月5日12时 has no space
        with suppress(ValueError):
            return f"{date(year, month, day)}{time}"
    return written


def excerpt(text: str, characters: int) -> str:
    words = " ".join(text.split())
    return words if len(words) <= characters else f"{words[:characters]}…"
