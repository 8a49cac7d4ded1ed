"""Reads a register of departments, from a table in any form that messages may have."""

import logging
import re
from pathlib import Path

import msgspec

from schemas.errors import PaidanError
from schemas.layout import Layout
from schemas.register import Department, Register
from training.reading import Row, read_rows
from training.reading.column_names import spelling
from training.reading.columns import NoSuchColumn, quoted
from training.reading.row import label_of, tidy
from training.reading.workbooks import SeveralSheets

NAME_HEADINGS = (
    "name",
    "名称",
    "单位名称",
    "部门名称",
    "机构名称",
    "机关名称",
    "单位",
    "部门",
    "department",
    "unit",
)
HEADINGS = {
    "parent": "parent|上级(?:单位|部门|机构|机关)?(?:名称)?|主管(?:单位|部门|机关)",
    "aliases": "alias(?:es)?|别名|别称|简称|曾用名|旧称|原名称?|其他名称",
    "places": "places?|地名|地点|辖区|管辖(?:范围|区域)",
    "duties": "duty|duties|(?:主要|工作)?(?:职责|职能|职掌)(?:范围)?",
    "manual": "manual|仅?(?:人工|手动)(?:派单|分派)?",
}
YES = frozenset(("yes", "y", "true", "1", "是", "√", "✓"))
NO = frozenset(("no", "n", "false", "0", "否", ""))

# The reader finds a table by its column of text, which here is the name.
_LAYOUT = Layout({"text": NAME_HEADINGS, "id": ("",), "title": ("",), "label": ("",), "date": ("",)})
LIST_SEPARATOR = re.compile("[;；\r\n]")

log = logging.getLogger(__name__)


def read_register(path: Path) -> Register:
    try:
        rows = list(read_rows(path, layout=_LAYOUT))
    except NoSuchColumn:
        raise PaidanError(
            f"{path} has no column of names. Give it the heading name or 名称, in a row above the units."
        ) from None
    except SeveralSheets as error:
        raise PaidanError(
            f"{path}: each of the sheets {quoted(error.sheets)} could be the register. "
            "Put all the units on one sheet, and hide or delete the others."
        ) from None
    headings = rows[0].table.columns.others()
    if unread := [heading for heading in headings if not _field_under(heading)]:
        log.info("%s: did not read %s. It reads name, %s.", path, quoted(unread), ", ".join(HEADINGS))
    departments = tuple(map(_department, rows))
    try:
        return Register(departments)
    except PaidanError as error:
        raise PaidanError(f"{path}: {error}") from None


def _field_under(heading: str) -> str | None:
    return next((field for field, names in HEADINGS.items() if re.fullmatch(names, spelling(heading))), None)


def _department(row: Row) -> Department:
    cells: dict[str, list[str]] = {field: [] for field in HEADINGS}  # 简称 and 曾用名 may be two columns
    for heading, value in msgspec.json.decode(row.raw).items():
        if (field := _field_under(heading)) and value is not None:
            cells[field] += [tidy(str(item)) for item in (value if isinstance(value, list) else [value])]

    name, parents = _as_label(row.message.text), _listed(cells["parent"])
    if not name:
        raise PaidanError(f"{row.place}: the name is blank. Fill it in, or remove the row.")
    if len(parents) > 1:
        raise PaidanError(f"{row.place}: {name} has {len(parents)} parents. Keep one.")
    manual = "".join(cells["manual"]).casefold()
    if manual not in YES | NO:
        raise PaidanError(f"{row.place}: manual is {manual!r}. Write yes or 是, or leave it blank.")
    return Department(
        name=name,
        parent=parents[0] if parents else None,
        aliases=tuple(alias for alias in _listed(cells["aliases"]) if alias != name),
        places=_listed(cells["places"]),
        duties="；".join(filter(None, cells["duties"])),
        manual=manual in YES,
    )


def _listed(cells: list[str]) -> tuple[str, ...]:
    items = [_as_label(item) for cell in cells for item in LIST_SEPARATOR.split(cell)]
    return tuple(dict.fromkeys(filter(None, items)))


def _as_label(cell: str) -> str:
    """Tidied as the label of a message is, so that the two match."""
    label, _ = label_of([[cell]])
    return label or ""
