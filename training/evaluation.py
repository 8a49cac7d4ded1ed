"""Runs a model version over a file."""

from pathlib import Path

from models.classifier import Classifier
from schemas.layout import AUTOMATIC, Layout
from schemas.manifest import Metrics
from training.metrics import score
from training.progress import in_chunks
from training.reading import read_labelled


def evaluate(
    classifier: Classifier, path: Path, layout: Layout = AUTOMATIC, skip_bad_rows: bool = False
) -> Metrics:
    rows, truth = zip(*read_labelled([path], layout, skip_bad_rows), strict=True)
    batches = in_chunks("Evaluating", classifier.decide, [row.message for row in rows])
    return score([decision for batch in batches for decision in batch], truth)
