"""Finds the names of a table's columns, below whatever stands above them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from schemas.errors import PaidanError
from schemas.layout import Layout
from training.reading.column_names import PERSON_GROUP, REPLY_GROUP, spelling, usual_role
from training.reading.columns import NoSuchColumn, count_known_names, quoted

SAMPLE_ROWS = 50

Cells = list[str]
Line = tuple[int, Cells]  # with the number that the person sees beside it


class Header(NamedTuple):
    known_names: int
    names: list[str]
    first: int  # its rows, as positions in the sample
    last: int


def non_blank(lines: Iterable[Line]) -> Iterator[Line]:
    return (line for line in lines if any(map(str.strip, line[1])))


def first_rows(lines: Iterable[Line]) -> list[Line]:
    return list(islice(non_blank(lines), SAMPLE_ROWS))


def find_header(sample: Sequence[Line], layout: Layout) -> Header | None:
    """The first row, or pair of rows, with the most names that are known."""
    rows = [[" ".join(cell.split()) for cell in cells] for _, cells in sample]
    candidates = []
    for at, upper in enumerate(rows):
        if at + 1 < len(rows) and _spans(upper, rows[at + 1]):
            names, known_names = _stacked(upper, rows[at + 1], layout)
            if names != rows[at + 1]:
                candidates.append(Header(known_names, names, at, at + 1))
        candidates.append(Header(count_known_names(set(upper), layout), upper, at, at))

    def merit(header: Header) -> tuple[int, bool]:
        """A tie goes to the row that names the text, and not to a "时间：" above it."""
        return header.known_names, count_known_names(header.names, layout, ["text", "title"]) > 0

    best = max(candidates, key=merit, default=None)
    return best if best and best.known_names and not _is_a_value(best, rows, layout) else None


def no_header(where: str, sample: Sequence[Line]) -> PaidanError:
    widest = max((cells for _, cells in sample), key=lambda cells: sum(map(bool, cells)))
    return NoSuchColumn(
        f"{where}: no row among the first {SAMPLE_ROWS} has a usual name for the text, such as 留言详情, "
        "内容 or text. Name its column with --text-column NAME, or add a row of names. "
        f"The columns seem to be: {quoted(filter(None, widest))}."
    )


def _is_a_value(header: Header, rows: list[Cells], layout: Layout) -> bool:
    """One known word, such as "Complaint", may be a cell of a table whose names are unknown or missing."""
    if header.known_names > 1:
        return False
    name = next(name for name in header.names if count_known_names([name], layout))
    width = sum(map(bool, header.names))
    rows_above = any(sum(map(bool, row)) >= max(width, 2) for row in rows[: header.first])
    recurs = any(name in row and row != header.names for row in rows[header.last + 1 :])
    return "text" not in layout.columns and (rows_above or recurs)


def _spans(upper: Cells, lower: Cells) -> bool:
    """Whether the upper row looks like groups, each merged across the columns that it heads."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    return sum(map(bool, upper)) > 1 and any(below and not above for above, below in pairs[1:])


def _stacked(upper: Cells, lower: Cells, layout: Layout) -> tuple[Cells, int]:
    """内容 under 诉求 and under 答复 become 诉求内容 and 答复内容. It also counts the known names."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    counts = Counter(below or above for above, below in pairs)
    names, group, others = [], "", 0
    for above, below in pairs:
        group = above or group
        both = f"{group} {below}".strip() if (group + below).isascii() else group + below
        if not below or below == above:
            names.append(above)
        elif _is_someone_elses(below, group):
            names.append(both)
            others += 1
        elif counts[below] > 1 or (usual_role(both) and not count_known_names([below], layout)):
            names.append(both)
        else:
            names.append(below)
    # Each of the others counts twice, so that the lower row alone, which would misread them, cannot win.
    return names, count_known_names(set(names), layout) + 2 * others


def _is_someone_elses(name: str, group: str) -> bool:
    """Alone, the reply's 时间 or the caller's 类型 would pass for the message's."""
    role = usual_role(name)
    if REPLY_GROUP.fullmatch(spelling(group)):
        return role in ("text", "title", "date")
    return role in ("id", "label") and PERSON_GROUP.fullmatch(spelling(group)) is not None
