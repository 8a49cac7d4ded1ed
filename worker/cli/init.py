from pathlib import Path
from typing import Annotated

import typer

from worker.cli.stream_options import DEFAULT_CONFIG, ConfigFile


def init(
    model: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="A model folder.")] = None,
    path: ConfigFile = DEFAULT_CONFIG,
    bootstrap: Annotated[str, typer.Option(help="Kafka's address, for a new file.")] = "localhost:9092",
    stream: Annotated[str, typer.Option(help="The stream's name, for a new file.")] = "messages",
    topic: Annotated[str, typer.Option(help="The input topic, for a new file.")] = "citizen.messages",
    create_topics: Annotated[
        bool, typer.Option("--create-topics", help="Create the missing topics.")
    ] = False,
    partitions: Annotated[int, typer.Option(min=1, help="For each new topic.")] = 6,
    replicas: Annotated[int | None, typer.Option(min=1, help="Three, or all brokers if fewer.")] = None,
) -> None:
    """Write paidan.toml for a model's labels. An existing file is never changed."""
    import asyncio

    from schemas.config import load_config
    from worker import topics
    from worker.scaffold import write_config

    if not (model or create_topics):
        raise typer.BadParameter("name a model folder, pass --create-topics, or both")
    if create_topics and path.exists():
        print(f"Using {path} as it is.")
    elif model:
        write_config(path, model, bootstrap, stream, topic)
        print(f"Wrote {path}.")
    if create_topics:
        config = load_config(path)
        for name in asyncio.run(topics.create_topics(config, partitions, replicas)):
            print(f"Created {name}")
        asyncio.run(topics.check_topics(config))
        print("The topics are ready.")
