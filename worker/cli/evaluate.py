"""`paidan evaluate`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from models.classifier import Classifier
from models.store.folder import ModelFolder
from schemas.errors import PaidanError
from schemas.layout import AUTOMATIC, Layout
from training.evaluation.evaluate import Evaluation, Overlap, evaluate, overlap_with_training
from training.evaluation.promise import Dispatches, promise_of
from training.evaluation.report_page import wording
from training.evaluation.whole_file import whole_file
from training.wording import Language, percent
from worker.cli.file_options import FORMATS, Departments, SkipBadRows, reads_files
from worker.cli.naming import RenamingConfig, register_in, rename_in
from worker.cli.options import Device, Folder, StreamName, Version
from worker.cli.printing import headline, print_table
from worker.cli.terminal import printable


@reads_files(labels=True)
def command(
    folder: Folder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help=f"Labelled {FORMATS}.")],
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="PAGE.html", help="Also write a page with charts and mistakes.")
    ] = None,
    language: Annotated[Language, typer.Option(help="Of the page.")] = "en",
    departments: Departments = None,
    config: RenamingConfig = None,
    stream: StreamName = None,
    version: Version = None,
    device: Device = "auto",
    skip_bad_rows: SkipBadRows = False,
    layout: Layout = AUTOMATIC,
) -> None:
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise PaidanError(f"--report {report}: the name must end in .html.")
    register, rename = register_in(departments), rename_in(config, stream)
    classifier = Classifier.open(folder, device, version=version, register=register).renaming(rename)
    with whole_file(report, file) if report else nullcontext() as page:
        evaluation = evaluate(classifier, file, layout, skip_bad_rows)
        overlap = overlap_with_training(evaluation, ModelFolder(folder))
        if page:
            from training.evaluation.report_page.rendering import render

            page.write_text(render(evaluation, overlap, language), encoding="utf-8", errors="replace")
    if json:
        print_evaluation_json(evaluation, overlap)
    else:
        print_evaluation(evaluation)
    for caution in wording.cautions(evaluation, overlap):
        print(f"Warning: {printable(str(caution))}", file=sys.stderr)


def print_evaluation(evaluation: Evaluation) -> None:
    classifier, metrics, promise = evaluation.classifier, evaluation.metrics, promise_of(evaluation)
    print(f"Version {classifier.version}, on {classifier.runtime}\n{headline(metrics)}")
    print(f"{wording.verdict(promise)}\n")
    figures = []
    for name, interval in metrics.intervals.items():
        value, low, high = map(
            "{:.3f}".format if name == "macro_f1" else percent, (getattr(metrics, name), *interval)
        )
        figures.append([str(wording.FIGURES[name]), value, f"{low} to {high}"])
    print_table(["", "", "95% interval"], figures)
    shares = (f"{share:.1%} at {float(target):.0%}" for target, share in metrics.hindsight_share.items())
    print(f"\nRead off this file's curve, in hindsight, it could dispatch {', '.join(shares)} accuracy.")
    for reason, count in metrics.review_reasons.items():
        print(f"To review: {count:,}. {wording.REVIEW_REASONS[reason]}.")
    print()
    notes = dict.fromkeys(classifier.manifest_today.unproven_labels, wording.UNPROVEN_TAG)
    notes |= dict.fromkeys(evaluation.unknown_labels(), wording.UNKNOWN_TAG)
    rows = []
    for label, scored in metrics.labels.items():
        values = (scored.precision, scored.recall, scored.f1, scored.specificity)
        cells = ["" if value is None else f"{value:.3f}" for value in values]
        rows.append([f"{label} ({notes[label]})" if label in notes else label, f"{scored.rows:,}", *cells])
    print_table(["Label", "Rows", "Precision", "Recall", "F1", "Specificity"], rows)
    if promise.verdict != "nothing_dispatched":
        print_dispatches("Department", promise.by_department)
        print_dispatches("Month", promise.by_month)


def print_dispatches(heading: str, groups: dict[str, Dispatches]) -> None:
    rows = []
    for name, each in groups.items():
        tag = str(wording.VERDICT_TAGS.get(each.verdict, ""))
        rows.append([name, f"{each.dispatched:,}", percent(each.accuracy), tag])
    if rows:
        print()
        print_table([heading, "Dispatched", "Right", ""], rows)


def print_evaluation_json(evaluation: Evaluation, overlap: Overlap) -> None:
    classifier = evaluation.classifier
    about = {
        "model": classifier.version,
        "runtime": classifier.runtime,
        "unknown_labels": sorted(evaluation.unknown_labels()),
        "unproven_labels": classifier.manifest_today.unproven_labels,
        "stricter_thresholds": classifier.manifest_today.stricter_thresholds,
        "manual_rows": evaluation.manual_rows,
        "training_overlap": overlap,
    }
    figures = msgspec.structs.asdict(evaluation.metrics) | msgspec.structs.asdict(promise_of(evaluation))
    print(msgspec.json.encode(figures | about).decode())
