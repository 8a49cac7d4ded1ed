"""`paidan replay`."""

import asyncio
from typing import Annotated

import typer

from schemas.config import load_config
from worker.cli.options import DEFAULT_CONFIG, ConfigFile, StreamName
from worker.cli.terminal import printable, tally
from worker.stream.replay import Replayed, replay_dead_letters


def command(
    path: ConfigFile = DEFAULT_CONFIG,
    stream: StreamName = None,
    dismiss: Annotated[
        list[str] | None,
        typer.Option(metavar="CAUSE", help="Mark these as dealt with, and do not send them."),
    ] = None,
) -> None:
    config, done = load_config(path), Replayed()
    try:
        asyncio.run(
            replay_dead_letters(config.kafka, config.streams[config.choose(stream)], dismiss or (), done)
        )
    finally:
        print(f"Replayed {tally(done.sent)}. Dismissed {tally(done.dismissed)}.")
        for problem in done.stuck:
            print(printable(problem))
    raise typer.Exit(1 if done.stuck else 0)
