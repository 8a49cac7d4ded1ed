from typing import Annotated

import typer

from worker.cli.stream_options import DEFAULT_CONFIG, ConfigFile, StreamName


def forget(
    id: Annotated[str, typer.Argument(metavar="ID", help="The message's id.")],
    path: ConfigFile = DEFAULT_CONFIG,
    stream: StreamName = None,
) -> None:
    """Erase a message from all that learning and the console keep, for good, and list where it remains."""
    import asyncio

    from schemas.config import load_config
    from worker.learning.forgetting import forget_message

    config = load_config(path)
    done = asyncio.run(forget_message(config, config.choose(stream), id))
    print("Erased from:", *done.erased or ["nowhere: nothing was stored under this id"], sep="\n  ")
    print("It will not be stored or trained on again. This command cannot erase:", *done.remains, sep="\n  ")
