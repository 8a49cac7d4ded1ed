"""What `train` and `evaluate` print."""

import msgspec
from rich.console import Console
from rich.table import Table

from models.classifier import Classifier
from schemas.manifest import Manifest, Metrics
from worker.terminal import printable


def print_table(header: list[str], rows: list[list[str]]) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    Console(markup=False, emoji=False, highlight=False).print(table)


def _headline(metrics: Metrics) -> str:
    dispatch = "everything goes to review"
    if metrics.auto_accuracy is not None:
        dispatch = (
            f"{metrics.auto_share:.1%} dispatched automatically, at {metrics.auto_accuracy:.1%} accuracy"
        )
    escalated = f"; {metrics.escalated_share:.0%} escalated" if metrics.escalated_share else ""
    return (
        f"{metrics.rows:,} rows: accuracy {metrics.accuracy:.1%}, macro-F1 {metrics.macro_f1:.3f}; "
        f"{dispatch}{escalated}"
    )


def print_trained(manifest: Manifest) -> None:
    print(f"Trained version {manifest.version} ({manifest.recipe_name}, {len(manifest.labels)} labels).")
    for share, metrics in manifest.metrics.items():
        print(f"  {share.capitalize()}, {_headline(metrics)}")
    if manifest.review_below is None:
        print(
            f"{manifest.rows['calibration']:,} calibration rows cannot show that any confidence reaches "
            f"{manifest.recipe['target_accuracy']:.1%} accuracy, so every message will go to review. "
            "Add labelled rows, or lower --target-accuracy."
        )


def print_evaluation(metrics: Metrics, classifier: Classifier) -> None:
    print(f"Version {classifier.version}, on {classifier.runtime}\n{_headline(metrics)}\n")
    rows = [
        [
            label if label in classifier.labels else f"{label} (unknown to the model)",
            f"{scored.rows:,}",
            *(f"{value:.3f}" for value in (scored.precision, scored.recall, scored.f1)),
        ]
        for label, scored in metrics.labels.items()
    ]
    print_table(["Label", "Rows", "Precision", "Recall", "F1"], rows)


def print_evaluation_json(metrics: Metrics, classifier: Classifier) -> None:
    about = {
        "model": classifier.version,
        "runtime": classifier.runtime,
        "unknown_labels": [label for label in metrics.labels if label not in classifier.labels],
    }
    print(msgspec.json.encode(msgspec.structs.asdict(metrics) | about).decode())
