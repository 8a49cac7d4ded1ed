"""The options that give departments other names than a model folder or a file does."""

from pathlib import Path
from typing import Annotated

import typer

from schemas.config import load_config
from schemas.register import Register
from training.reading.register import read_register

RenamingConfig = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Apply the `rename` of this config's stream.")
]


def register_in(path: Path | None) -> Register | None:
    return read_register(path) if path else None


def rename_in(path: Path | None, stream: str | None) -> dict[str, str]:
    if path is None:
        return {}
    config = load_config(path)
    return config.streams[config.choose(stream)].rename
