from typing import Annotated

import typer

from worker.cli.stream_options import DEFAULT_CONFIG, ConfigFile


def status(
    path: ConfigFile = DEFAULT_CONFIG,
    json: Annotated[bool, typer.Option("--json", help="One object, keyed by stream.")] = False,
) -> None:
    """Show each stream's workers, lag, model versions and dead letters."""
    import asyncio

    from schemas.config import load_config
    from schemas.records import encode
    from worker.status import as_text, stream_status

    config = load_config(path)
    found = {name: asyncio.run(stream_status(config, name)) for name in config.streams}
    print(encode(found).decode() if json else "\n".join(as_text(name, found[name]) for name in found))
