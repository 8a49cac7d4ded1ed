from typing import Annotated

import typer

from worker.cli.stream_options import DEFAULT_CONFIG, ConfigFile, StreamName


def pool(
    path: ConfigFile = DEFAULT_CONFIG,
    stream: StreamName = None,
    json: Annotated[bool, typer.Option("--json", help="As one JSON object.")] = False,
) -> None:
    """Show what has been collected, the audited accuracy, and drift."""
    import asyncio

    from schemas.config import load_config
    from schemas.records import encode
    from worker.learning.overview import as_text, fresh_overview

    config = load_config(path)
    name = config.choose(stream)
    found = asyncio.run(fresh_overview(config, name))
    print(encode(found).decode() if json else as_text(name, found))
