"""`paidan demo`."""

import asyncio
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import typer
from confluent_kafka import Producer

from models.store.folder import ModelFolder
from schemas.config import Config, Kafka, Monitor
from schemas.config.stream import Stream
from schemas.inputs import STANDARD_FIELDS
from schemas.layout import AUTOMATIC, Layout
from schemas.manifest import Manifest
from training.reading import Row, batches, read_rows
from worker.cli.file_options import reads_files
from worker.cli.init import config_table
from worker.cli.send import send_rows
from worker.cli.tail import as_line
from worker.cli.terminal import printable
from worker.kafka.reading import read_topics
from worker.process.lifecycle import run_streams, unwrapped

SAMPLE = Path(__file__).parents[1] / "sample"
HOLD_OUT_EVERY = 12
TARGET_ACCURACY = 0.9  # the sample is so small that little could be dispatched at the usual 95%
WINDOW_BYTES = 200_000  # the in-process broker keeps only a few megabytes of each partition


@reads_files(labels=False)
def command(
    recipe: Annotated[str, typer.Option(help="`fast` takes seconds and downloads nothing.")] = "cascade",
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="Use this model, and train none.")] = None,
    messages: Annotated[Path | None, typer.Option(metavar="FILE", help="Send these, not samples.")] = None,
    encoder: Annotated[str | None, typer.Option(help="A BERT-family hub name or local folder.")] = None,
    layout: Layout = AUTOMATIC,
) -> None:
    to_learn, held_out = split_sample()
    rows = list(read_rows(messages, layout=layout)) if messages else held_out
    with tempfile.TemporaryDirectory(prefix="paidan-demo-") as scratch:
        if model is None:
            from training.train import train

            print(f"Training {recipe} on {len(to_learn)} model-written sample messages.", flush=True)
            file, model = Path(scratch, "sample.jsonl"), Path(scratch, "model")
            file.write_bytes(b"\n".join(row.raw for row in to_learn))
            train([file], model, recipe, encoder=encoder, small=True, target_accuracy=TARGET_ACCURACY)
        print_promise(ModelFolder(model).manifest())
        table = config_table(model, "localhost", "messages", "citizen.messages")
        stream = Stream(**table["streams"]["messages"])
        topics = [stream.topic, stream.corrections_topic, stream.ledger_topic, *stream.output_topics]
        with embedded_broker(topics) as bootstrap:
            print(f"\nSending {len(rows):,} messages to {stream.topic}. They arrive in:\n", flush=True)
            counts = asyncio.run(_route(_config(bootstrap, stream), rows))
    print(f"\n{counts.total():,} of {len(rows):,} messages arrived.")
    labels = {topic: label for label, topic in stream.routes.items()} | {stream.review_topic: "for a person"}
    for topic in stream.output_topics:
        print(printable(f"{counts[topic]:7,}  {topic}  {labels.get(topic, 'unreadable')}"))


def print_promise(manifest: Manifest) -> None:
    target = f"{manifest.recipe['target_accuracy']:.0%}"
    if manifest.review_below is None:
        print(f"\nThis model cannot show that {target} of its dispatches are right, so a person gets all.")
    else:
        print(
            f"\nSo that {target} of dispatches are right, a message goes to its department only at a "
            f"confidence of {manifest.review_below:.2f} or more. The others go to review, for a person."
        )


def split_sample() -> tuple[list[Row], list[Row]]:
    """Rows to train on, and others to stream, with the departments taking turns."""
    departments = [read_rows(file) for file in sorted(SAMPLE.glob("*.jsonl"))]
    to_learn: list[Row] = []
    held_out: list[Row] = []
    for turn, rows in enumerate(zip_longest(*departments), start=1):
        (to_learn if turn % HOLD_OUT_EVERY else held_out).extend(row for row in rows if row)
    return to_learn, held_out


@contextmanager
def embedded_broker(topics: list[str]) -> Iterator[str]:
    """It listens on loopback for as long as its owner lives, and creates a topic when asked about it."""
    owner = Producer({"test.mock.num.brokers": 1, "log_level": 3})
    for topic in topics:
        (broker,) = owner.list_topics(topic, timeout=30).brokers.values()
    yield f"{broker.host}:{broker.port}"
    del owner


def _config(bootstrap: str, stream: Stream) -> Config:
    """Built without the environment, whose PAIDAN_KAFKA__BOOTSTRAP could send samples to real departments."""
    return Config.model_construct(
        kafka=Kafka(bootstrap=bootstrap, transactions=False),  # the embedded broker only feigns them
        monitor=Monitor(port=0),
        streams={"messages": stream.model_copy(update={"allow_expiry": True})},
    )


async def _route(config: Config, rows: list[Row]) -> Counter[str]:
    topics, stop = config.streams["messages"].output_topics, asyncio.Event()
    counts: Counter[str] = Counter()
    with unwrapped():
        async with (
            asyncio.TaskGroup() as tasks,
            aclosing(read_topics(config.kafka, topics, None, True)) as arrived,
        ):
            tasks.create_task(run_streams(config, stop))
            for window in batches(rows, len(rows), WINDOW_BYTES):
                await send_rows(config, "messages", window)
                for _ in window:
                    record = await anext(arrived)
                    counts[record.topic] += 1
                    print(as_line(record, STANDARD_FIELDS, max(map(len, topics))), flush=True)
            stop.set()
    return counts
