"""What `train` and `evaluate` print."""

import sys

import msgspec
from rich.console import Console
from rich.table import Table

from schemas.manifest import Manifest, Metrics
from training.evaluation import Evaluation, Overlap
from training.reading.row import excerpt
from worker.figures import percent
from worker.report_page.wording import cautions, wording
from worker.terminal import printable


def print_table(header: list[str], rows: list[list[str]]) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    width = None if sys.stdout.isatty() else 200  # a file or a pipe has no edge to wrap at
    Console(width=width, markup=False, emoji=False, highlight=False).print(table)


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
    elif unproven := manifest.unproven_labels:
        names = printable(excerpt(", ".join(unproven), 300))
        print(f"{len(unproven):,} label(s) have too little evidence, and always go to review: {names}")


def print_evaluation(evaluation: Evaluation) -> None:
    classifier, metrics = evaluation.classifier, evaluation.metrics
    words = wording("en")
    print(f"Version {classifier.version}, on {classifier.runtime}\n{_headline(metrics)}\n")
    figures = []
    for name, interval in metrics.intervals.items():
        value, low, high = map(
            "{:.3f}".format if name == "macro_f1" else percent, (getattr(metrics, name), *interval)
        )
        figures.append([words[name], value, f"{low} to {high}"])
    print_table(["", "", words["interval"]], figures)
    shares = (f"{share:.1%} at {float(target):.0%}" for target, share in metrics.hindsight_share.items())
    print(f"\nRead off this file's curve, in hindsight, it could dispatch {', '.join(shares)} accuracy.")
    for reason, count in metrics.review_reasons.items():
        print(f"To review: {count:,}. {words[reason]}.")
    print()
    notes = dict.fromkeys(classifier.manifest.unproven_labels, words["unproven_tag"])
    notes |= dict.fromkeys(evaluation.unknown_labels(), words["unknown_tag"])
    rows = [
        [
            f"{label} ({notes[label]})" if label in notes else label,
            f"{scored.rows:,}",
            *(f"{value:.3f}" for value in (scored.precision, scored.recall, scored.f1)),
            "" if scored.specificity is None else f"{scored.specificity:.3f}",
        ]
        for label, scored in metrics.labels.items()
    ]
    print_table(["Label", "Rows", "Precision", "Recall", "F1", "Specificity"], rows)


def print_evaluation_json(evaluation: Evaluation, overlap: Overlap) -> None:
    classifier = evaluation.classifier
    about = {
        "model": classifier.version,
        "runtime": classifier.runtime,
        "unknown_labels": sorted(evaluation.unknown_labels()),
        "unproven_labels": classifier.manifest.unproven_labels,
        "training_overlap": overlap,
    }
    print(msgspec.json.encode(msgspec.structs.asdict(evaluation.metrics) | about).decode())


def print_warnings(evaluation: Evaluation, overlap: Overlap) -> None:
    for caution in cautions(evaluation, overlap, "en"):
        print(f"Warning: {printable(caution)}", file=sys.stderr)
