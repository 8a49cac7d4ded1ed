"""A web page's table, which is what many portals export under the name .xls."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser

from schemas.errors import PaidanError
from schemas.layout import Layout
from training.reading.headers import Cells, Line
from training.reading.row import BadRow, Location, Row
from training.reading.tables import table_rows
from training.reading.text import TextFile

MARKUP = re.compile(r"<(?:[!?]|html|head|meta|style|body|div|table|workbook)", re.I)
_SPACES = re.compile(r"[ \t\r\n]+")
_WIDEST_SPAN = 1000


def web_page_rows(text: TextFile, layout: Layout) -> Iterator[Row | BadRow]:
    return table_rows(Location(text.path, "row"), _lines(text), layout)


def _lines(text: TextFile) -> Iterator[Line]:
    parser = _TableParser(text)
    for piece in text.pieces():
        try:
            parser.feed(piece)
        except AssertionError:  # how html.parser refuses a broken <![ section
            raise PaidanError(f"{text.path}, row {parser.rows + 1}: the page's markup is broken.") from None
        yield from parser.finished
        parser.finished.clear()
    parser.close()
    if not parser.rows:
        raise PaidanError(
            f"{text.path} is XML or a web page with no table of its own. Open it, and save it as .xlsx."
        )
    if parser.open_tables:
        raise PaidanError(f"{text.path} ends inside its table, so rows are missing. Export it again.")


class _TableParser(HTMLParser):
    def __init__(self, text: TextFile) -> None:
        super().__init__()
        self.finished: list[Line] = []
        self.rows, self.open_tables = 0, 0
        self._path = text.path
        self._cells: Cells = []
        self._pieces: list[str] | None = None  # of the open cell
        self._span = 1, 1
        self._merged: dict[int, tuple[int, Cells]] = {}  # by column: a merge's last row, and its cells

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            if self._cells or any(map(str.strip, self._pieces or ())):
                raise PaidanError(
                    f"{self._path}, row {self.rows + 1}: a cell holds another table. "
                    "Open the file, and save it as .xlsx."
                )
            self.open_tables, self._pieces = self.open_tables + 1, None
        elif tag == "tr":
            self._end_row()
        elif tag in ("td", "th"):
            self._end_cell()
            spans = dict(attrs)
            self._pieces, self._span = [], (_span(spans.get("rowspan")), _span(spans.get("colspan")))
        elif tag in ("br", "p", "div") and self._pieces:
            self._pieces.append("\0")  # a true line break, unlike those in the markup

    def handle_endtag(self, tag: str) -> None:
        if tag in ("td", "th"):
            self._end_cell()
        elif tag in ("tr", "table"):
            self._end_row()
        if tag == "table" and self.open_tables:
            self.open_tables -= 1

    def handle_data(self, data: str) -> None:
        if self._pieces is not None:
            self._pieces.append(data)

    def _end_cell(self) -> None:
        if self._pieces is not None:
            self._fill_from_above()
            value = _SPACES.sub(" ", "".join(self._pieces)).replace("\0", "\n").strip()
            self._pieces = None
            down, across = self._span
            cells = [value] + [""] * (across - 1)
            self._merged[len(self._cells)] = self.rows + down - 1, cells
            self._cells += cells

    def _fill_from_above(self) -> None:
        while (merged := self._merged.get(len(self._cells))) and merged[0] >= self.rows:
            self._cells += merged[1]

    def _end_row(self) -> None:
        self._end_cell()
        if self._cells:
            self._fill_from_above()
            self.rows += 1
            self.finished.append((self.rows, self._cells))
            self._cells = []


def _span(written: str | None) -> int:
    if written and written.isdecimal() and len(written) < 9:
        return min(max(int(written), 1), _WIDEST_SPAN)
    return 1
