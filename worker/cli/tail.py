from typing import Annotated

import typer

from worker.cli.stream_options import DEFAULT_CONFIG, ConfigFile, StreamName


def tail(
    path: ConfigFile = DEFAULT_CONFIG,
    stream: StreamName = None,
    topic: Annotated[list[str] | None, typer.Option(help="Only this topic. May be repeated.")] = None,
    last: Annotated[int, typer.Option(min=0, help="Start this far back in each partition.")] = 5,
    from_start: Annotated[bool, typer.Option("--from-start", help="Start at the oldest record.")] = False,
    follow: Annotated[bool, typer.Option(help="Wait for more, until Ctrl-C.")] = True,
    json: Annotated[bool, typer.Option("--json", help="Whole records, as JSON Lines.")] = False,
) -> None:
    """Show messages as they reach the department, review and dead-letter topics."""
    import asyncio

    from schemas.config import load_config
    from worker.tailing import print_arrivals

    config = load_config(path)
    chosen = config.streams[config.choose(stream)]
    topics, back = topic or chosen.output_topics, None if from_start else last
    asyncio.run(print_arrivals(config.kafka, topics, chosen.fields.names, back, follow, json))
