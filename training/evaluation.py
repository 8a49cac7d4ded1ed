"""Runs a model version over a file."""

from collections.abc import Callable, Iterator
from pathlib import Path

from models.classifier import Classifier
from schemas.errors import PaidanError
from schemas.manifest import Metrics
from schemas.records import RoutedRecord, routed_record
from training.metrics import score
from training.progress import chunks, in_chunks, progress
from training.reading import read_labelled, read_rows


def evaluate(classifier: Classifier, path: Path) -> Metrics:
    rows, truth = zip(*read_labelled([path]), strict=True)
    batches = in_chunks("Evaluating", classifier.decide, [row.message for row in rows])
    return score([decision for batch in batches for decision in batch], truth)


def classify(
    classifier: Classifier, path: Path, stream: str, on_bad_row: Callable[[PaidanError], None]
) -> Iterator[list[RoutedRecord]]:
    """The file's rows as routed records, a batch at a time, so that memory does not grow with the file."""
    with progress("Classifying", total=None, unit="message") as bar:
        for rows in chunks(read_rows(path, on_bad_row), 256):
            decisions = classifier.decide([row.message for row in rows])
            yield [
                routed_record(stream, row.id, decision, classifier.version, row.raw)
                for row, decision in zip(rows, decisions, strict=True)
            ]
            bar.update(len(rows))
