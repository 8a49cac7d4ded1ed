"""What the report's tables hold."""

from collections import Counter
from itertools import compress
from typing import NamedTuple

from models.store.ids import is_personal
from models.text.masking import masked
from schemas.manifest import Interval, LabelMetrics
from schemas.message import Decision, Phrase
from training.evaluation.evaluate import Evaluation
from training.evaluation.metrics import is_right, wilson
from training.reading.row import excerpt

MATRIX_LABELS = 16
COMMON_CONFUSIONS = 10
MISTAKES = 25
_EXCERPT = 240

Pairs = Counter[tuple[str, str]]


class Department(NamedTuple):
    label: str
    scores: LabelMetrics
    recall_interval: Interval | None
    ever_chosen: bool
    auto_share: float | None  # of its own messages
    mistaken_for: tuple[str, int] | None


class Matrix(NamedTuple):
    labels: list[str]  # the largest first
    sizes: Counter[str]
    pairs: Pairs
    shown: list[str | None]  # None stands for all the others together
    shown_pairs: Counter[tuple[str | None, str | None]]
    commonest: list[tuple[tuple[str, str], int]]


class Mistake(NamedTuple):
    line: int
    sheet: str | None
    id: str | None
    title: str
    text: str
    label: str
    decision: Decision
    phrases: tuple[Phrase, ...]


def departments(evaluation: Evaluation, pairs: Pairs) -> list[Department]:
    decided = zip(evaluation.truth, evaluation.decisions, strict=True)
    own = Counter(label for label, decision in decided if not decision.review)
    chosen = {label for _, label in pairs}
    mistaken = {label: (other, n) for (label, other), n in reversed(pairs.most_common()) if label != other}
    found = []
    for label, scores in evaluation.metrics.labels.items():
        recall = wilson(pairs[label, label], scores.rows) if scores.rows else None
        share = own[label] / scores.rows if scores.rows else None
        found.append(Department(label, scores, recall, label in chosen, share, mistaken.get(label)))
    return sorted(found, key=lambda department: -department.scores.rows)


def matrix(pairs: Pairs) -> Matrix:
    """Of many labels, only those most often confused get a row with numbers in it."""
    sizes: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    for (label, chosen), rows in sorted(pairs.items()):
        sizes.setdefault(chosen, 0)  # a label that is only ever chosen still needs its column
        sizes[label] += rows
        if label != chosen:
            errors.update({label: rows, chosen: rows})
    labels = [label for label, _ in sizes.most_common()]
    kept = set(sorted(labels, key=lambda label: -errors[label])[:MATRIX_LABELS])
    shown_pairs: Counter[tuple[str | None, str | None]] = Counter()
    for (label, chosen), rows in pairs.items():
        shown_pairs[label if label in kept else None, chosen if chosen in kept else None] += rows
    shown: list[str | None] = [label for label in labels if label in kept]
    commonest = [(pair, rows) for pair, rows in pairs.most_common() if pair[0] != pair[1]]
    if len(kept) < len(labels):
        shown.append(None)
    return Matrix(labels, sizes, pairs, shown, shown_pairs, commonest[:COMMON_CONFUSIONS])


def worst_mistakes(evaluation: Evaluation) -> list[Mistake]:
    """Those dispatched come first, then the surest. A label that the model lacks tells nothing new."""
    unknown = evaluation.unknown_labels()
    decided = zip(evaluation.rows, evaluation.truth, evaluation.decisions, strict=True)
    right = is_right(evaluation.decisions, evaluation.truth, evaluation.register)
    wrong = list(compress(decided, ~right))
    wrong.sort(key=lambda each: (each[1] in unknown, each[2].review, -each[2].confidence))
    mistakes = []
    for row, label, decision in wrong[:MISTAKES]:
        message = masked(row.message)  # before it is cut or quoted, either of which could split a number
        has_id = row.id != row.table.id_of(row.line) and not is_personal(row.id)
        id, sheet = row.id if has_id else None, row.table.location.sheet
        title, text = excerpt(message.title, _EXCERPT), excerpt(message.text, _EXCERPT)
        phrases = evaluation.classifier.phrases(message, decision.first_candidate.label)
        mistakes.append(Mistake(row.line, sheet, id, title, text, label, decision, phrases))
    return mistakes
