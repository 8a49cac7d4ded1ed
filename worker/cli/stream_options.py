"""Options of the commands that talk to Kafka."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CONFIG = Path("paidan.toml")
ConfigFile = Annotated[
    Path, typer.Option("--config", metavar="FILE", envvar="PAIDAN_CONFIG", help="The config file.")
]
StreamName = Annotated[str | None, typer.Option(metavar="NAME", help="Needed when there are several.")]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who to record, if not the user logged in.")]
