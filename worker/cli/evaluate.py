from pathlib import Path
from typing import Annotated

import typer

from schemas.layout import AUTOMATIC, Layout
from worker.cli.file_options import FORMATS, SkipBadRows, reads_files
from worker.cli.model_options import Device, Folder, Version


@reads_files(labels=True)
def evaluate(
    folder: Folder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help=f"Labelled {FORMATS}.")],
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    version: Version = None,
    device: Device = "auto",
    skip_bad_rows: SkipBadRows = False,
    layout: Layout = AUTOMATIC,
) -> None:
    """Score a model on labelled messages that it was not trained on."""
    from models.classifier import Classifier
    from training.evaluation import evaluate
    from worker.reports import print_evaluation, print_evaluation_json

    classifier = Classifier.open(folder, device, version=version)
    report = print_evaluation_json if json else print_evaluation
    report(evaluate(classifier, file, layout, skip_bad_rows), classifier)
