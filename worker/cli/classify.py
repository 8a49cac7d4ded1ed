import sys
from pathlib import Path
from typing import Annotated

import typer

from schemas.errors import PaidanError
from worker.cli.model_options import Device, Folder, Version
from worker.terminal import printable


def classify(
    folder: Folder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON Lines, plain or gzipped.")],
    stream: Annotated[str, typer.Option(help="The stream that the records name.")] = "messages",
    version: Version = None,
    device: Device = "auto",
) -> None:
    """Print a routed record for each row, as JSON Lines."""
    from models.classifier import Classifier
    from schemas.records import encode
    from training.evaluation import classify

    skipped = 0

    def skip(error: PaidanError) -> None:
        nonlocal skipped
        skipped += 1
        print(printable(str(error)), file=sys.stderr)

    for records in classify(Classifier.open(folder, device, version=version), file, stream, skip):
        sys.stdout.buffer.write(b"".join(encode(record) + b"\n" for record in records))
    if skipped:
        raise PaidanError(f"{skipped:,} unreadable row(s), listed above, got no record. All others did.")
