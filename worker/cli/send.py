from pathlib import Path
from typing import Annotated

import typer

from worker.cli.stream_options import DEFAULT_CONFIG, ConfigFile, StreamName


def send(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON Lines, plain or gzipped.")],
    path: ConfigFile = DEFAULT_CONFIG,
    stream: StreamName = None,
) -> None:
    """Put a file's messages into a stream, as a portal would."""
    import asyncio

    from schemas.config import load_config
    from training.reading import read_rows
    from worker.sending import send_rows

    config = load_config(path)
    name = config.choose(stream)
    sent = asyncio.run(send_rows(config, name, read_rows(file)))
    print(f"Sent {sent:,} messages to {config.streams[name].topic}.")
