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
    from schemas.errors import PaidanError
    from worker.replay import replay_letters
    from worker.status import tally

    config = load_config(path)
    done = asyncio.run(replay_letters(config, config.choose(stream), dismiss or ()))
    print(f"Replayed {tally(done.sent)}. Dismissed {tally(done.dismissed)}.")
    if done.only_a_prefix:
        raise PaidanError(
            "Only the beginning of these is left in Kafka, so ask the portal to send them again: "
            + ", ".join(done.only_a_prefix)
        )
