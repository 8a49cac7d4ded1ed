"""Arguments shared by the commands that open a model folder."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The model folder.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where networks run.")]
Version = Annotated[str | None, typer.Option(help="A version other than the current one.")]
