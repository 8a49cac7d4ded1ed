from typing import Annotated

import typer

from worker.cli.stream_options import DEFAULT_CONFIG, ConfigFile, StreamName


def replay(
    path: ConfigFile = DEFAULT_CONFIG,
    stream: StreamName = None,
    dismiss: Annotated[
        list[str] | None,
        typer.Option(metavar="CAUSE", help="Mark these as dealt with, and do not send them."),
    ] = None,
) -> None:
    """Send dead letters back into their stream, each once and under its original id."""
    import asyncio

    from schemas.config import load_config
    from worker.replay import Replayed, replay_letters

    config, done = load_config(path), Replayed()
    try:
        asyncio.run(replay_letters(config.kafka, config.streams[config.choose(stream)], dismiss or (), done))
    finally:
        print(done)
    raise typer.Exit(1 if done.stuck else 0)
