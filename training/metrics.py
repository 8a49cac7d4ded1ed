"""Scores decisions against true labels."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from schemas.manifest import LabelMetrics, Metrics
from schemas.message import Decision

_BINS = 10


def score(decisions: Sequence[Decision], truth: Sequence[str]) -> Metrics:
    """A true label that the model does not know counts as a mistake."""
    correct = np.array([decision.label == label for decision, label in zip(decisions, truth, strict=True)])
    dispatched = np.array([not decision.review for decision in decisions])
    confidence = np.array([decision.confidence for decision in decisions])

    actual, predicted = Counter(truth), Counter(decision.label for decision in decisions)
    hits = Counter(label for label, right in zip(truth, correct, strict=True) if right)
    labels = {
        label: LabelMetrics(
            rows=actual[label],
            precision=hits[label] / max(predicted[label], 1),
            recall=hits[label] / max(actual[label], 1),
            f1=2 * hits[label] / (actual[label] + predicted[label]),
        )
        for label in sorted(actual | predicted)
    }
    gaps = np.bincount((confidence * _BINS).astype(int).clip(max=_BINS - 1), confidence - correct)
    return Metrics(
        rows=len(truth),
        accuracy=float(correct.mean()),
        macro_f1=float(np.mean([label.f1 for label in labels.values()])),
        auto_share=float(dispatched.mean()),
        auto_accuracy=float(correct[dispatched].mean()) if dispatched.any() else None,
        escalated_share=float(np.mean([decision.decided_by == "ensemble" for decision in decisions])),
        calibration_error=float(np.abs(gaps).sum() / len(truth)),
        labels=labels,
    )
