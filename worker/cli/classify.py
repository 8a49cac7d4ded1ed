"""`paidan classify`."""

from pathlib import Path
from typing import Annotated

import typer

from models.classifier import Classifier
from schemas.layout import AUTOMATIC, Layout
from training.evaluation.classify import classify
from training.evaluation.results import write_results
from training.reading import read_rows
from worker.cli.file_options import FORMATS, Departments, naming_bad_rows, reads_files
from worker.cli.naming import RenamingConfig, register_in, rename_in
from worker.cli.options import Device, Folder, Version


@reads_files(labels=False)
def command(
    folder: Folder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help=f"Messages, as {FORMATS}.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write .xlsx, .csv or .jsonl, and print nothing.")
    ] = None,
    why: Annotated[bool, typer.Option("--why", help="Add the phrases that drove each decision.")] = False,
    stream: Annotated[
        str | None, typer.Option(help="The stream that the records name, if not messages.")
    ] = None,
    departments: Departments = None,
    config: RenamingConfig = None,
    version: Version = None,
    device: Device = "auto",
    layout: Layout = AUTOMATIC,
) -> None:
    register, rename = register_in(departments), rename_in(config, stream)
    classifier = Classifier.open(folder, device, version=version, why=why, register=register).renaming(rename)
    with naming_bad_rows("got no record. All others did.") as on_bad_row:
        rows = read_rows(file, on_bad_row, layout)
        write_results(classify(classifier, rows, stream or "messages"), out, file)
