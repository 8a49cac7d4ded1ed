"""Turns the rows of any table into messages, and accounts for every row that is not one."""

import logging
import re
from ast import literal_eval
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain

from schemas.errors import PaidanError
from schemas.inputs import MAX_ID_BYTES, MAX_INPUT_BYTES
from schemas.layout import Layout
from schemas.message import DATE, Message
from schemas.records import encode
from training.reading.column_names import spelling
from training.reading.columns import Columns, count_known_names
from training.reading.headers import Cells, Header, Line, find_header, first_rows, no_header, non_blank
from training.reading.row import (
    MISSING,
    ROUNDED_ID,
    BadRow,
    InputTable,
    Location,
    Row,
    iso_date,
    label_of,
    tidy,
    unify_line_ends,
)
from training.reading.text import ENCODING_ADVICE, has_undecoded_bytes

_TOTAL = re.compile(r"(?:[合总小共]\s*计|共|(?:grand |sub)?totals?)[:：\s\d,条件项个。]*(?:记录|rows)?", re.I)
_NOTE = re.compile(
    r"(?:备?注|说明|数据来源|(?:制表|填表|填报|审核|导出|打印)(?:人|单位|时间|日期)?|notes?|source)\s*[:：]",
    re.I,
)
_ERRORS = frozenset(value for value in MISSING if value.startswith("#"))
_WORD = re.compile(r"[^\W_]")
_ZEROED = re.compile(r"\d{15}0+")  # Excel keeps fifteen digits
_NO_ID = frozenset(("-", "/", "无", "n/a", "N/A", "NA"))
_LIST = re.compile(r"""\[(?:(?:'[^']*'|"[^"]*"|\d+)(?:, ?|(?=\])))*\]""")
NAME_BYTES = 24  # most messages are longer, and so need no comparing with the names of columns
_SHOWN_LINES = 5

log = logging.getLogger(__name__)


def table_rows(
    location: Location, lines: Iterable[Line], layout: Layout, names: Cells | None = None
) -> Iterator[Row | BadRow]:
    """`names` are for a table that has no row of them."""
    lines = non_blank(lines)
    if not (sample := first_rows(lines)):
        return
    header = Header(len(names), names, first=0, last=-1) if names else find_header(sample, layout)
    if not header:
        if any(has_undecoded_bytes(cell) or "\0" in cell for _, cells in sample for cell in cells):
            raise PaidanError(f"{location} is no table in a known encoding. Name one with --encoding.")
        raise no_header(str(location), sample)
    parser = _RowParser(location, header, sample, layout)
    if not names:
        log.info("%s: %s.", location, parser.table.columns)
    left_out = {"above the column names": [number for number, _ in sample[: header.first]]}
    for number, cells in chain(sample[header.last + 1 :], lines):
        if reason := parser.not_a_message(number, cells):
            left_out.setdefault(reason, []).append(number)
        else:
            yield parser.row(number, cells)
    for reason, numbers in left_out.items():
        if numbers:
            shown = ", ".join(map(str, numbers[:_SHOWN_LINES]))
            if len(numbers) > _SHOWN_LINES:
                shown += ", …"
            log.warning("%s: left out %d %s (%s %s).", location, len(numbers), reason, location.unit, shown)


class _RowParser:
    def __init__(self, location: Location, header: Header, sample: list[Line], layout: Layout) -> None:
        self._location, self._layout = location, layout
        body = [cells for _, cells in sample[header.last + 1 :]]
        self._width = len(header.names)
        self._usual_width = f"the header has {self._width}" if header.last >= 0 else "should have two"
        # Some exports end the header, or each row below it, with one more separator.
        usual = Counter(map(len, body)).most_common(1)[0][0] if body else self._width
        named = max(place for place, name in enumerate(header.names) if name) + 1
        self._widths = {self._width, max(usual, named)}
        self._headings = [_spelled(cells) for _, cells in sample[: header.last + 1]]
        self._heading_cells = {cell.strip() for _, cells in sample[: header.last + 1] for cell in cells}

        names = [name or f"column {place + 1}" for place, name in enumerate(header.names)]
        self._unnamed = {names[place] for place, name in enumerate(header.names) if not name}
        columns = Columns.choose(names, layout, str(location))
        self.table = InputTable(location, columns)
        self._ids, self._titles, self._texts, self._labels, self._dates = (
            columns.chosen.get(role, []) for role in ("id", "title", "text", "label", "date")
        )
        self._title_and_text = self._titles + self._texts
        self._others = columns.others()
        self._label = lru_cache(maxsize=4096)(lambda *levels: label_of([_listed_in(cell) for cell in levels]))
        self._zeroed: dict[str, int] = {}  # for each id that ends in zeros, the hash of its first text

    def not_a_message(self, number: int, cells: Cells) -> str | None:
        first = next(filter(None, map(str.strip, cells)))
        words = [word for n in self._title_and_text if n < len(cells) and (word := cells[n].strip())]
        if first in self._heading_cells and _spelled(cells) in self._headings:
            return "repeating the heading"
        if _TOTAL.fullmatch(first) and all(word == first or word.isdigit() for word in words):
            return "holding a total"
        # In the column of messages, a note could be a citizen's. Then nothing else in its row may be filled.
        if _NOTE.match(first):
            only_notes = all(_NOTE.match(cell) for cell in map(str.strip, cells) if cell)
            if not words or (only_notes and self._width > 2):
                return "holding a note"
        if not words:
            return None if any(map(_WORD.search, cells)) else "holding only punctuation"
        is_short = len(words[-1].encode(errors="replace")) <= NAME_BYTES
        is_a_name = is_short and count_known_names(words[-1:], self._layout)
        if is_a_name and count_known_names(set(cells), self._layout) > 1:
            raise PaidanError(
                f"{self._location.place(number)}: a second table begins, with other columns. "
                "Give it a file or a sheet of its own."
            )
        return None

    def row(self, number: int, cells: Cells) -> Row | BadRow:
        def bad(problem: str, advice: str = "Mend or remove the row.") -> BadRow:
            return BadRow(self._location.place(number), problem, advice)

        if len(cells) not in self._widths or any(map(str.strip, cells[self._width :])):
            return bad(
                f"the row has {len(cells)} cell(s) and {self._usual_width}",
                "Put quotes around any cell that holds a separator or a line break.",
            )
        cells += [""] * (self._width - len(cells))
        called = self.table.columns.called
        title, text = _joined(cells, self._titles), _joined(cells, self._texts)
        if not (text.strip() or self._titles):
            return bad(f"{called('text')} is missing or blank")
        if not (text.strip() or title.strip()):
            return bad(f"{called('text')} and {called('title')} are both missing or blank")
        if not _ERRORS.isdisjoint([cells[place] for place in self._texts]):
            return bad(f"{called('text')} holds a spreadsheet error", "Put the message back as text.")

        id = "-".join(filter(None, [tidy(cells[place]) for place in self._ids]))
        if "+" in id and ROUNDED_ID.fullmatch(id):
            return self.table.rounded_id(number)
        if _ZEROED.fullmatch(id) and self._zeroed.setdefault(id, hash(text)) != hash(text):
            return self.table.rounded_id(number, "to that of an earlier row")

        # A row's number stays out of the record: tomorrow's file of the same name would repeat it as an id.
        record = {"id": id} if id and id not in _NO_ID else {}
        record |= {"title": title, "text": text} if self._titles else {"text": text}
        if self._dates:
            record["date"] = iso_date(cells[self._dates[0]].strip())
        for name, place in self._others.items():
            if (value := cells[place].strip()) or name not in self._unnamed:
                record[name] = value
        try:
            raw = encode(record)
        except UnicodeEncodeError:
            return bad("the row has bytes that are not text in the file's encoding", ENCODING_ADVICE)
        if len(raw) > MAX_INPUT_BYTES:
            return bad(f"the row is over the limit of {MAX_INPUT_BYTES:,} bytes")
        if len(id.encode()) + 2 > MAX_ID_BYTES:
            return bad(f"{called('id')} is longer than {MAX_ID_BYTES:,} bytes")
        message = Message(text, title, ((DATE, record[DATE]),) if record.get(DATE) else ())
        id = record.get("id") or self.table.id_of(number)
        label, has_several = self._label(*[cells[n] for n in self._labels])
        return Row(id, message, label, raw, number, self.table, has_several)


def _listed_in(cell: str) -> list[str]:
    """pandas writes a list of labels into one cell, as ['a', 'b']."""
    if _LIST.fullmatch(cell := cell.strip()):
        with suppress(ValueError, SyntaxError):
            return [str(label) for label in literal_eval(cell)]
    return [cell]


def _spelled(cells: Cells) -> list[tuple[int, str]]:
    return [(place, spelling(cell.strip())) for place, cell in enumerate(cells) if cell.strip()]


def _joined(cells: Cells, places: list[int]) -> str:
    parts = [cell for place in places if (cell := cells[place]) and cell not in MISSING]
    return unify_line_ends("\n".join(parts))
