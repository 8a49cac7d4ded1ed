"""`paidan forget`."""

import asyncio
from typing import Annotated

import typer

from schemas.config import load_config
from worker.cli.options import DEFAULT_CONFIG, ConfigFile, StreamName
from worker.state.forgetting import forget_message


def command(
    id: Annotated[str, typer.Argument(metavar="ID", help="The message's id.")],
    path: ConfigFile = DEFAULT_CONFIG,
    stream: StreamName = None,
) -> None:
    config = load_config(path)
    done = asyncio.run(forget_message(config, config.choose(stream), id))
    print("Erased from:", *done.erased or ["nowhere: nothing was stored under this id"], sep="\n  ")
    print("It will not be stored or trained on again. This command cannot erase:", *done.remains, sep="\n  ")
