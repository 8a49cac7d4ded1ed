"""CSV and TSV, with care that a stray quote never swallows the rows after it."""

import csv
import io
import logging
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from schemas.errors import PaidanError
from schemas.inputs import MAX_INPUT_BYTES
from schemas.layout import Layout
from training.reading.headerless import are_pairs, fasttext_rows, is_fasttext, name_pairs
from training.reading.headers import SAMPLE_ROWS, Cells, Line, find_header, non_blank
from training.reading.row import BadRow, Location, Row
from training.reading.tables import table_rows
from training.reading.text import TextFile

SEPARATORS = ",\t;|，"
LONGEST_RECORD = 8 * MAX_INPUT_BYTES  # up to this, a row that is too large can still be stepped over
_PAIRS_SAMPLED = 2000  # enough for labels to repeat where there are hundreds
_DECLARED = re.compile(r'"?sep=(.)"?[\r\n]', re.I)
# The two ways to stop Excel computing a cell.
_AS_TEXT = re.compile(r'="([^"]*)"|\'(\s*[-=+@＝＋－＠].*)', re.S)
_DIGITS = re.compile(r"\d+")

log = logging.getLogger(__name__)
csv.field_size_limit(LONGEST_RECORD)


def delimited_rows(text: TextFile, layout: Layout) -> Iterator[Row | BadRow]:
    location, lines = Location(text.path, "row"), text.lines(LONGEST_RECORD)
    if is_fasttext(text.head):
        return fasttext_rows(Location(text.path, "line"), lines, layout)
    head, separators = text.head, SEPARATORS
    if declared := _DECLARED.match(head):
        head, separators = head[declared.end() :], declared[1]
        next(lines)  # Excel hides this line, and does not number it
    trials = [_try_separator(head, separator, layout) for separator in separators]
    known_names, separator, names = max(trials, key=lambda trial: (trial.known_names, len(trial.cells)))
    # One known name may be a mere word of a message, between two of its commas.
    if known_names <= 1 and (pairs := _headerless_pairs(head, layout)):
        rows = _CsvRows(location, lines, "\t", len(pairs[0][1]), spaced=False)
        return table_rows(location, rows, layout, name_pairs(location, pairs))
    spaced = len(names) > 1 and all(name.startswith(" ") for name in names[1:])
    return table_rows(location, _CsvRows(location, lines, separator, len(names), spaced), layout)


class _Trial(NamedTuple):
    known_names: int
    separator: str
    cells: Cells  # of the header, or else of the first row


def _try_separator(head: str, separator: str, layout: Layout) -> _Trial:
    sample = _sample(head, separator, SAMPLE_ROWS)
    if header := find_header(sample, layout):
        return _Trial(header.known_names, separator, sample[header.last][1])
    return _Trial(0, separator, sample[0][1] if sample else [])


def _headerless_pairs(head: str, layout: Layout) -> list[Line] | None:
    """The first rows, if they are two columns with a tab between them and no names above."""
    for quoting in csv.QUOTE_NONE, csv.QUOTE_MINIMAL:  # as scripts write them, and as Excel does
        sample = _sample(head, "\t", _PAIRS_SAMPLED, quoting)
        if are_pairs(sample):
            return None if find_header(sample[:SAMPLE_ROWS], layout) else sample
    return None


def _sample(head: str, separator: str, most_rows: int, quoting: Any = csv.QUOTE_MINIMAL) -> list[Line]:
    sample: list[Line] = []
    with suppress(csv.Error):
        rows = csv.reader(io.StringIO(head, newline=""), delimiter=separator, quoting=quoting)
        sample.extend(islice(non_blank(enumerate(rows)), most_rows))
    return sample


class _CsvRows:
    def __init__(
        self, location: Location, lines: Iterator[str], separator: str, width: int, spaced: bool
    ) -> None:
        self._location, self._lines, self._separator, self._width = location, lines, separator, width
        self._spaced = spaced
        self._row_lines: list[str] = []  # of the row being read
        self._put_back: deque[str] = deque()
        self._edges: deque[tuple[str, str]] = deque(maxlen=200)  # the first and last cells of recent rows

    def __iter__(self) -> Iterator[Line]:
        reader, number, mended = self._reader(), 0, []
        while True:
            number += 1
            self._row_lines.clear()
            try:
                if (cells := next(reader, None)) is None:
                    break
                well_quoted = len(self._row_lines) == 1 or not self._swallowed_rows(cells)
            except csv.Error:
                cells, well_quoted = [], False
            if not well_quoted:
                cells, reader = self._with_quotes_as_text(number), self._reader()
                mended.append(number)
            if cells:
                self._edges.append((cells[0], cells[-1]))
            yield number, [_unguarded(cell) if cell.startswith(("=", "'")) else cell for cell in cells]
        if mended:
            warning = "%s: %d with a stray quote, which was kept as text (first, row %d)."
            log.warning(warning, self._location, len(mended), mended[0])

    def _reader(self) -> Iterator[Cells]:
        return csv.reader(self._feed(), delimiter=self._separator, skipinitialspace=self._spaced, strict=True)

    def _feed(self) -> Iterator[str]:
        while line := self._put_back.popleft() if self._put_back else next(self._lines, ""):
            if len(line) >= LONGEST_RECORD - 1:
                raise PaidanError(
                    f"{self._location} has a line of over {LONGEST_RECORD:,} characters. Remove it."
                )
            self._row_lines.append(line)
            yield line

    def _split(self, line: str) -> Cells:
        return line.rstrip("\r\n").split(self._separator)

    def _swallowed_rows(self, cells: Cells) -> bool:
        """Two stray quotes make one lawful cell of all between them. Its lines then look like whole rows."""
        if self._width < 2 or any(line.count(self._separator) != self._width - 1 for line in self._row_lines):
            return False
        rows = [self._split(line) for line in self._row_lines]
        firsts, lasts = zip(*self._edges, (cells[0], cells[-1]), strict=True)
        return _alike([row[0] for row in rows], firsts) or _alike([row[-1] for row in rows], lasts)

    def _with_quotes_as_text(self, number: int) -> Cells:
        """The record's first line with quotes as plain text, if that makes a whole row."""
        first, *rest = self._row_lines
        cells = self._split(first)
        if len(cells) != self._width:
            raise PaidanError(
                f"{self._location.place(number)}: a quote opens a cell and none closes it, so the rows "
                'after it cannot be told apart. Write each " inside a quoted cell as "", or export it again.'
            )
        self._put_back.extendleft(reversed(rest))
        return [_unquoted(cell) for cell in cells]


def _alike(cells: Iterable[str], known: Iterable[str]) -> bool:
    """Whether each cell is one of those known, apart from its numbers."""
    shapes = {_DIGITS.sub("0", cell) for cell in known if len(cell) < 100}
    return all(_DIGITS.sub("0", cell) in shapes for cell in cells)


def _unquoted(cell: str) -> str:
    """Where every cell is quoted, only the one with a stray quote inside lacks its doubling."""
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _unguarded(cell: str) -> str:
    found = _AS_TEXT.fullmatch(cell)
    return "".join(found.groups("")) if found else cell
