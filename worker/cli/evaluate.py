from pathlib import Path
from typing import Annotated

import typer

from worker.cli.model_options import Device, Folder, Version


def evaluate(
    folder: Folder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Labelled JSON Lines.")],
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    version: Version = None,
    device: Device = "auto",
) -> None:
    """Score a model on labelled messages that it was not trained on."""
    from models.classifier import Classifier
    from training.evaluation import evaluate
    from worker.reports import print_evaluation, print_evaluation_json

    classifier = Classifier.open(folder, device, version=version)
    report = print_evaluation_json if json else print_evaluation
    report(evaluate(classifier, file), classifier)
