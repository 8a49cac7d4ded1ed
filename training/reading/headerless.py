"""Classification data sets with no row of names: a label, a tab and a text, and fastText's form."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence

from schemas.errors import PaidanError
from schemas.layout import Layout
from training.reading.column_names import usual_role
from training.reading.columns import quoted
from training.reading.headers import Cells, Line
from training.reading.row import BadRow, Location, Row, is_date
from training.reading.tables import NAME_BYTES, table_rows

_FASTTEXT_LABEL = re.compile(r"(?<![^\s,])__label__([^\s,]+)")
_LETTER = re.compile(r"[^\W\d_]")
_LONGEST_LABEL = 80
_ROWS_THAT_REPEAT_A_LABEL = 20  # a column with no repeat in so many holds ids or questions
_PAIRED_SHARE = 0.8  # the other rows are reported as bad

log = logging.getLogger(__name__)


def is_fasttext(head: str) -> bool:
    first_line = head.lstrip().partition("\n")[0].partition("\r")[0]
    return _FASTTEXT_LABEL.search(first_line) is not None


def fasttext_rows(location: Location, lines: Iterable[str], layout: Layout) -> Iterator[Row | BadRow]:
    log.info("%s: read as fastText's form, where each word that starts with __label__ is a label.", location)
    cells = enumerate(map(_fasttext_cells, lines), start=1)
    return table_rows(location, cells, layout, names=["label", "text"])


def _fasttext_cells(line: str) -> Cells:
    """Several labels are written as a list, as they would be in a table's cell."""
    parts = _FASTTEXT_LABEL.split(line)
    labels = parts[1::2]
    texts = [part.strip().strip(",").strip() for part in parts[::2]]  # some put a comma beside the label
    return [repr(labels) if len(labels) > 1 else "".join(labels), " ".join(filter(None, texts))]


def are_pairs(sample: Sequence[Line]) -> bool:
    """Whether the first row, and nearly every other, is two cells."""
    paired = [_is_pair(cells) for _, cells in sample]
    return bool(paired) and paired[0] and sum(paired) >= _PAIRED_SHARE * len(paired)


def _is_pair(cells: Cells) -> bool:
    return len(cells) >= 2 and not any(map(str.strip, cells[2:])) and any(map(str.strip, cells[:2]))


def name_pairs(location: Location, sample: Sequence[Line]) -> list[str]:
    """["label", "text"] or ["text", "label"], going by what the two columns hold."""
    pairs = [(cells[0].strip(), cells[1].strip()) for _, cells in sample if _is_pair(cells)]
    left, right = zip(*pairs, strict=True)
    label_first, label_last = _could_label(left, right), _could_label(right, left)
    if label_first == label_last:
        raise PaidanError(
            f"{location} has no known names for its two columns, and neither is clearly the label of the "
            f"other. It begins {quoted(pairs[0])}. Add a first line of names with a tab between them, such "
            "as label and text, or id and text. If it has one, use --text-column NAME."
        )
    if _starts_with_names(*((left, right) if label_first else (right, left))):
        raise PaidanError(
            f"{location}: {quoted(pairs[0])} could be a message or the names of the columns. If they are "
            "names, use --text-column NAME and --label-column NAME. If not, add a first line of label and "
            "text, with a tab between them."
        )
    names = ["label", "text"] if label_first else ["text", "label"]
    log.info("%s: has no row of names, so each line is taken as a %s, a tab and a %s.", location, *names)
    return names


def _could_label(labels: Sequence[str], texts: Sequence[str]) -> bool:
    """Labels are short, and they repeat more than texts do."""
    if not any(labels) or max(map(len, labels)) > _LONGEST_LABEL or all(map(is_date, labels)):
        return False
    if not any(map(_LETTER.search, texts)):
        return False
    if len(set(labels)) == len(labels) >= _ROWS_THAT_REPEAT_A_LABEL:
        return False
    repeat_more = len(set(labels)) <= 0.8 * len(set(texts))
    are_shorter = 2 * sum(map(len, labels)) <= sum(map(len, texts))
    return repeat_more or are_shorter


def _starts_with_names(labels: Sequence[str], texts: Sequence[str]) -> bool:
    """Unknown names look like a row whose label no other has, and that differs in some other way too."""
    (label, *other_labels), (text, *other_texts) = labels, texts
    if label in other_labels or not other_labels:
        return False
    only_word = not label.isdigit() and all(map(str.isdigit, other_labels))
    others_repeat = len(set(other_labels)) < len(other_labels)
    shortest = len(text.encode()) <= NAME_BYTES and len(text) < min(map(len, other_texts))
    return bool(usual_role(label) or usual_role(text)) or only_word or (others_repeat and shortest)
