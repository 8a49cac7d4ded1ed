"""`paidan serve`."""

from typing import Annotated

import typer

from schemas.config import load_config
from worker.api.server import run_server
from worker.cli.options import DEFAULT_CONFIG, ConfigFile


def command(
    path: ConfigFile = DEFAULT_CONFIG,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="Overrides serve.port. 0 is any free one."),
    ] = None,
) -> None:
    config = load_config(path)
    if port is not None:
        config = config.model_copy(update={"serve": config.serve.model_copy(update={"port": port})})
    run_server(config)
