from pathlib import Path
from typing import Annotated

import typer

from schemas.layout import AUTOMATIC, Layout
from worker.cli.file_options import FORMATS, naming_bad_rows, reads_files
from worker.cli.stream_options import DEFAULT_CONFIG, ConfigFile, StreamName


@reads_files(labels=False)
def send(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=f"Messages, as {FORMATS}.")],
    path: ConfigFile = DEFAULT_CONFIG,
    stream: StreamName = None,
    layout: Layout = AUTOMATIC,
) -> None:
    """Put a file's messages into a stream, as a portal would."""
    import asyncio

    from schemas.config import load_config
    from training.reading import read_rows
    from worker.sending import send_rows

    config = load_config(path)
    name = config.choose(stream)
    with naming_bad_rows("were not sent. All others were.") as on_bad_row:
        sent = asyncio.run(send_rows(config, name, read_rows(file, on_bad_row, layout)))
        print(f"Sent {sent:,} messages to {config.streams[name].topic}.")
