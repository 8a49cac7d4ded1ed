"""Runs a model version over a labelled file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from models.classifier import Classifier
from models.store.folder import ModelFolder
from models.store.rows import RowStore
from models.text.masking import masked
from schemas.errors import PaidanError
from schemas.layout import AUTOMATIC, Layout
from schemas.manifest import Metrics
from schemas.message import Decision, Message
from schemas.register import Register
from training.data.digests import as_format_1_stored, shares_today
from training.data.duplicates import digest
from training.evaluation.metrics import score
from training.progress import in_chunks
from training.reading import Row, read_labelled


@dataclass(frozen=True)
class Evaluation:
    classifier: Classifier
    rows: Sequence[Row]
    truth: Sequence[str]
    decisions: Sequence[Decision]
    metrics: Metrics
    manual_rows: int = 0  # left out, since only a person sends to their units

    @property
    def register(self) -> Register:
        return self.classifier.naming.register_today

    def unknown_labels(self) -> Counter[str]:
        known = set(self.classifier.labels)
        return Counter(label for label in self.truth if label not in known)


@dataclass(frozen=True)
class Overlap:
    """The file's rows that the version was fitted or calibrated on, which flatter it."""

    rows: int
    accuracy_elsewhere: float | None


def evaluate(
    classifier: Classifier, path: Path, layout: Layout = AUTOMATIC, skip_bad_rows: bool = False
) -> Evaluation:
    naming, found = classifier.naming, read_labelled([path], layout, skip_bad_rows)
    named = [(row, naming.name(label)) for row, label in found]
    kept = [(row, label) for row, label in named if not naming.register_today.manual(label)]
    if not kept:
        raise PaidanError(f"Every row of {path} belongs to a manual unit, so there is nothing to evaluate.")
    rows, truth = zip(*kept, strict=True)
    messages = [row.message_with(classifier.extra_fields) for row in rows]
    decisions = in_chunks("Evaluating", classifier.decide, messages)
    metrics = score(decisions, truth, naming.register_today)
    return Evaluation(classifier, rows, truth, decisions, metrics, len(found) - len(kept))


def overlap_with_training(evaluation: Evaluation, folder: ModelFolder) -> Overlap:
    learnt = _learnt_from(folder, evaluation.classifier.version)
    unseen = [learnt.isdisjoint(_possible_digests(row.message)) for row in evaluation.rows]
    decided = zip(unseen, evaluation.decisions, evaluation.truth, strict=True)
    others = [decision.first_candidate.label == label for is_unseen, decision, label in decided if is_unseen]
    return Overlap(len(unseen) - len(others), sum(others) / len(others) if others else None)


def _possible_digests(original: Message) -> set[str]:
    """A row may have been stored today, or in format 1, or in format 1 and then masked again."""
    earlier = as_format_1_stored(original)
    return set(map(digest, {masked(original), earlier, masked(earlier)}))


def _learnt_from(folder: ModelFolder, version: str) -> set[str]:
    try:
        shares, stored = shares_today(folder, version), RowStore(folder).load(version)
    except PermissionError:  # the rows are private, and this is another user
        shares, stored = folder.shares(version), []
    learnt = {name for name, share in shares.items() if share != "gate"}
    # The shares also remember rows that only an earlier version had.
    return learnt & {digest(row.message) for row in stored if row.label} if stored else learnt
