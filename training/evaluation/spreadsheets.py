"""Writes a table for Excel, in which a person's words are never a formula and an id is never a number."""

import csv
import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

Cell = str | float
SHEET_ROWS = 2**20 - 1  # below the header

_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]")
# Excel would round these, drop their zeros, or make dates of them.
_MANGLED = re.compile(r"\d{12,}|0\d+|\d+(?:\.\d+)?[Ee][-+]?\d+|\d{1,4}[-/:]\d{1,4}")
_WIDTHS = {"id": 22, "predicted_label": 18, "why": 40, "summary": 40, "title": 36, "text": 80}
_WIDTHS |= {"name": 40, "parent": 28, "aliases": 60, "notes": 60}

log = logging.getLogger(__name__)


class Table(NamedTuple):
    header: list[str]
    rows: Iterable[list[Cell]]
    size: int


def write_csv(table: Table, path: Path) -> None:
    # Without the byte-order mark, Excel reads the file in the machine's own code page. Every cell is
    # quoted, as the tab in front of a number needs.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_guarded, table.header))
        writer.writerows(map(_guarded, row) for row in table.rows)
    if table.size > SHEET_ROWS:
        log.warning(
            "Excel shows only the first %d of these %d rows. Write .xlsx to see all.", SHEET_ROWS, table.size
        )


def _guarded(cell: Cell) -> Cell:
    if isinstance(cell, str) and _FORMULA.match(cell):
        return f"'{cell}"
    if isinstance(cell, str) and _MANGLED.fullmatch(cell):
        return f"\t{cell}"
    return cell


def write_xlsx(table: Table, path: Path) -> None:
    import xlsxwriter

    book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True})
    # As Text, a cell stays text even after someone has edited it.
    text, bold = book.add_format({"num_format": "@"}), book.add_format({"num_format": "@", "bold": True})
    for number, cells in enumerate(table.rows):
        if number % SHEET_ROWS == 0:
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 1)
            sheet.autofilter(0, 0, min(SHEET_ROWS, table.size - number), len(cells) - 1)
            for column, name in enumerate(table.header):
                sheet.set_column(column, column, _WIDTHS.get(name, 15))
            _write_row(sheet, 0, list(table.header), bold)
        _write_row(sheet, number % SHEET_ROWS + 1, cells, text)
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # the OSError itself, such as a full disk


def _write_row(sheet: Any, row: int, cells: list[Cell], style: Any) -> None:
    for column, cell in enumerate(cells):
        if not isinstance(cell, str):
            sheet.write_number(row, column, cell)
        elif cell.startswith("<r>") and cell.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and copy it into the file unescaped.
            sheet.write_rich_string(row, column, "<", "r", cell[2:], style)
        elif cell:
            sheet.write_string(row, column, cell, style)


WRITERS = {".xlsx": write_xlsx, ".csv": write_csv}
