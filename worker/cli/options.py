"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

DEFAULT_CONFIG = Path("paidan.toml")
ConfigFile = Annotated[
    Path, typer.Option("--config", metavar="FILE", envvar="PAIDAN_CONFIG", help="The config file.")
]
StreamName = Annotated[str | None, typer.Option(metavar="NAME", help="Needed when there are several.")]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who to record, if not the user logged in.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The model folder.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where networks run.")]
Version = Annotated[str | None, typer.Option(help="A version other than the current one.")]
