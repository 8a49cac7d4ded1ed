from pathlib import Path
from typing import Annotated, Literal

import typer

from schemas.errors import PaidanError
from schemas.layout import AUTOMATIC, Layout
from worker.cli.file_options import FORMATS, SkipBadRows, reads_files
from worker.cli.model_options import Device, Folder, Version


@reads_files(labels=True)
def evaluate(
    folder: Folder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help=f"Labelled {FORMATS}.")],
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="PAGE.html", help="Also write a page with charts and mistakes.")
    ] = None,
    language: Annotated[Literal["en", "zh"], typer.Option(help="Of the page.")] = "en",
    version: Version = None,
    device: Device = "auto",
    skip_bad_rows: SkipBadRows = False,
    layout: Layout = AUTOMATIC,
) -> None:
    """Score a model on labelled messages that it was not trained on."""
    from contextlib import nullcontext

    from models.classifier import Classifier
    from models.folder import ModelFolder
    from training.evaluation import evaluate, overlap_with_training
    from worker.reports import print_evaluation, print_evaluation_json, print_warnings
    from worker.whole_file import whole_file

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise PaidanError(f"--report {report}: the name must end in .html.")
    classifier = Classifier.open(folder, device, version=version)
    with whole_file(report, file) if report else nullcontext() as page:
        evaluation = evaluate(classifier, file, layout, skip_bad_rows)
        overlap = overlap_with_training(evaluation, ModelFolder(folder))
        if page:
            from worker.report_page.rendering import render

            page.write_text(render(evaluation, overlap, language), encoding="utf-8", errors="replace")
    if json:
        print_evaluation_json(evaluation, overlap)
    else:
        print_evaluation(evaluation)
    print_warnings(evaluation, overlap)
