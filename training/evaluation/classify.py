"""Runs a model version over rows, a batch at a time, so that memory does not grow with the file."""

from collections.abc import Iterable, Iterator

from models.classifier import Classifier
from schemas.records import RoutedRecord, routed_record
from training.progress import ProgressBar
from training.reading import Row, batches

BATCH_ROWS = 256
BATCH_BYTES = 2**20


def classify(classifier: Classifier, rows: Iterable[Row], stream: str) -> Iterator[list[RoutedRecord]]:
    with ProgressBar("Classifying", total=None, unit="message") as bar:
        for batch in batches(rows, BATCH_ROWS, BATCH_BYTES):
            decisions = classifier.decide([row.message_with(classifier.extra_fields) for row in batch])
            yield [
                routed_record(stream, row.id, decision, classifier.version, row.raw)
                for row, decision in zip(batch, decisions, strict=True)
            ]
            bar.update(len(batch))
