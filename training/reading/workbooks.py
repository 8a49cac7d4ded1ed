"""Excel and WPS workbooks. calamine holds a whole sheet in memory, so only one is open at a time."""

import logging
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from io import BufferedReader
from pathlib import Path

import python_calamine as calamine

from schemas.errors import PaidanError
from schemas.layout import Layout
from training.reading.columns import count_known_names, quoted
from training.reading.headers import Line, find_header, first_rows, no_header
from training.reading.row import BadRow, Location, Row
from training.reading.tables import table_rows

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and its kin; xls, or a workbook with a password
MAX_UNPACKED_BYTES = 2**31

log = logging.getLogger(__name__)


class SeveralSheets(PaidanError):
    def __init__(self, path: Path, sheets: list[str]) -> None:
        super().__init__(
            f"{path}: each of the sheets {quoted(sheets)} could hold the messages. "
            'Choose with --sheet NAME, or read them all with --sheet "*".'
        )
        self.sheets = sheets


def workbook_rows(path: Path, file: BufferedReader, layout: Layout) -> Iterator[Row | BadRow]:
    try:
        if file.peek().startswith(SIGNATURES[0]):
            _check_size(path, file)
        with calamine.load_workbook(file) as book:
            several = len(book.sheet_names) > 1
            names = _sheets_to_read(path, book, layout) if several or layout.sheets else book.sheet_names
            for name in names:
                location = Location(path, "row", name if several else None)
                yield from table_rows(location, _lines(book, name), layout)
    except calamine.PasswordError:
        raise PaidanError(f"{path} has a password. Save a copy without one.") from None
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise PaidanError(
            f"{path} cannot be read as a workbook ({error}). Open it, and save the table as .xlsx or CSV."
        ) from None


def _check_size(path: Path, file: BufferedReader) -> None:
    with zipfile.ZipFile(file) as archive:
        size = sum(part.file_size for part in archive.infolist() if part.filename.endswith((".xml", ".bin")))
    if size > MAX_UNPACKED_BYTES:
        raise PaidanError(
            f"{path} unpacks to {size:,} bytes, and the limit for a workbook is {MAX_UNPACKED_BYTES:,}. "
            "Save it as CSV, which is read a row at a time."
        )
    file.seek(0)


def _sheets_to_read(path: Path, book: calamine.CalamineWorkbook, layout: Layout) -> list[str]:
    if layout.sheets and "*" not in layout.sheets:
        if unknown := [name for name in layout.sheets if name not in book.sheet_names]:
            raise PaidanError(f"{path} has no sheet {quoted(unknown)}. It has: {quoted(book.sheet_names)}.")
        return list(dict.fromkeys(layout.sheets))

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    hidden = [sheet.name for sheet in sheets if sheet.visible != calamine.SheetVisibleEnum.Visible]
    visible = [sheet.name for sheet in sheets if sheet.name not in hidden]
    samples = {name: sample for name in visible if (sample := first_rows(_lines(book, name)))}
    tables = [name for name, sample in samples.items() if _holds_messages(sample, layout)]
    if len(tables) > 1 and not layout.sheets:
        raise SeveralSheets(path, tables)
    if len(samples) > 1 and not tables:
        fullest = max(samples, key=lambda name: len(samples[name]))
        raise no_header(f"{path}, sheets {quoted(samples)}", samples[fullest])
    tables = tables or list(samples)
    for reason, names in ("hidden", hidden), ("without messages", [n for n in samples if n not in tables]):
        if names:
            log.warning("%s: left out %d sheet(s) %s (%s).", path, len(names), reason, quoted(names))
    return tables


def _holds_messages(sample: list[Line], layout: Layout) -> bool:
    """A list of departments, with a label and an id column, does not."""
    header = find_header(sample, layout)
    if header is None or header.last + 1 == len(sample):
        return False
    return count_known_names(header.names, layout, ("text", "title")) > 0


def _lines(book: calamine.CalamineWorkbook, name: str) -> Iterator[Line]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merges = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        sheet, merges = book.get_sheet_by_name(name, load_merged_cells=False), []
    left = sheet.start[1] if sheet.start else 0  # rows start at the top, but at the first column in use
    starting = defaultdict(list)
    for (top, column), (bottom, _) in merges:
        if bottom > top and 0 <= column - left < sheet.width:
            starting[top].append((column - left, bottom))

    # A department merged down five rows is the department of all five.
    open_merges: list[tuple[int, int, str]] = []
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for row, values in enumerate(rows):
        cells = [value if isinstance(value, str) else _as_shown(value) for value in values]
        if open_merges or row in starting:
            open_merges = [merge for merge in open_merges if merge[1] >= row]
            if any(cells):  # a tall row is still one message
                for column, _, value in open_merges:
                    cells[column] = value
            open_merges += [(column, bottom, cells[column]) for column, bottom in starting.get(row, ())]
        yield row + 1, cells


def _as_shown(value: object) -> str:
    """As Excel shows it: fifteen digits, and past that an exponent, which shows that an id was rounded."""
    match value:
        case bool():
            return str(value).upper()
        case float() | int():
            return f"{value:.15g}"
        case datetime():
            return value.isoformat(" ", "seconds")
        case calamine.CellError():
            return value.value
        case _:
            return str(value)
