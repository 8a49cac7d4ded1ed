"""A message as it was read, and where from."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import msgspec

from schemas.message import Message
from training.reading.bad_rows import BadRow
from training.reading.columns import Columns

_INVISIBLE = "\0\ufeff\u200b\u200c\u200d\u200e\u200f\u2060"
_BREAK = re.compile("[\t\r\n\xa0]+")
ROUNDED_ID = re.compile(r"\d(?:\.\d+)?[Ee]\+\d+")
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0")
# What spreadsheets, databases and pandas write where a value is missing.
MISSING = frozenset(
    ("#N/A", "#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NULL!", "NULL", "null", "NaN", "nan", r"\N")
)


@dataclass(frozen=True)
class Origin:
    path: Path
    unit: str  # what its parts are called: row, line or item
    sheet: str | None = None  # only where the workbook has several

    def __str__(self) -> str:
        return f"{self.path}, sheet {self.sheet!r}" if self.sheet else str(self.path)

    def place(self, line: int) -> str:
        return f"{self}, {self.unit} {line}"


@dataclass(frozen=True)
class Source:
    origin: Origin
    columns: Columns

    def id_of(self, line: int) -> str:
        """For a row that has none of its own."""
        return ":".join(filter(None, (self.origin.path.name, self.origin.sheet, str(line))))

    def rounded_id(self, line: int, how: str = "to a number like 4.3E+18") -> BadRow:
        return BadRow(
            self.origin.place(line),
            f"a spreadsheet has rounded {self.columns.called('id')} {how}",
            'Export the column as text, or pass --id-column "" to number the rows instead.',
        )

    def without_label(self, line: int) -> BadRow:
        if "label" not in self.columns.chosen:
            raise self.columns.lacking("label", str(self.origin))
        return BadRow(
            self.origin.place(line),
            f"{self.columns.called('label')} is blank, or holds no label",
            "Fill it in, or move the row to a file that `train` is given with --unlabelled.",
        )


class Row(msgspec.Struct, frozen=True, gc=False):
    id: str
    message: Message
    label: str | None
    raw: bytes  # as a portal would send it: JSON, with the standard names
    line: int
    source: Source

    @property
    def place(self) -> str:
        return self.source.origin.place(self.line)


def tidy(cell: str) -> str:
    """An id or a label without its padding, and 7 where a float column has made it 7.0."""
    cell = cell.strip().strip(_INVISIBLE).strip()
    whole = _WHOLE_NUMBER.fullmatch(cell)
    return whole[1] if whole else "" if cell in MISSING else cell


def one_line_end(text: str) -> str:
    """A workbook cannot keep the difference, and a message must read the same from every file."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def label_of(levels: list[str]) -> str | None:
    """Several columns make one label, such as 城乡建设/市政建设. Only the first must be filled."""
    levels = [_BREAK.sub(" ", tidy(level)) for level in levels]
    return unicodedata.normalize("NFC", "/".join(filter(None, levels))) if levels and levels[0] else None


def excerpt(text: str, characters: int) -> str:
    words = " ".join(text.split())
    return words[:characters] + "…" * (len(words) > characters)
