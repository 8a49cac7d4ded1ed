from pathlib import Path
from typing import Annotated

import typer

from schemas.layout import AUTOMATIC, Layout
from worker.cli.file_options import FORMATS, reads_files


@reads_files(labels=True)
def check(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=f"Messages, as {FORMATS}.")],
    json: Annotated[bool, typer.Option("--json", help="Print every finding, as one JSON object.")] = False,
    top: Annotated[int, typer.Option(min=1, help="How many findings of each kind to print.")] = 10,
    layout: Layout = AUTOMATIC,
) -> None:
    """Find duplicates, misspelt labels and likely mislabels, before training."""
    from schemas.records import encode
    from training.checking import check
    from worker.check_reports import print_findings

    findings = check(files, layout)
    if json:
        print(encode(findings).decode())
    else:
        print_findings(findings, top)
