"""The whole path in one process: a model, librdkafka's in-process broker, the real worker."""

import asyncio
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from itertools import zip_longest
from pathlib import Path

from confluent_kafka import Producer

from schemas.config import Config, Kafka, Monitor
from schemas.layout import Layout
from schemas.records import STANDARD_FIELDS
from schemas.stream import Stream
from training.reading import Row, batches, read_rows
from worker.scaffold import config_table
from worker.sending import send_rows
from worker.service import serve, unwrapped
from worker.tailing import arrivals, as_line
from worker.terminal import printable

SAMPLE = Path(__file__).with_name("sample")
HOLD_OUT_EVERY = 12
TARGET_ACCURACY = 0.8  # the sample has too few rows to show that any threshold reaches the usual 95%
WINDOW_BYTES = 200_000  # the in-process broker keeps only a few megabytes of each partition


def run_demo(
    recipe: str, model: Path | None, messages: Path | None, encoder: str | None, layout: Layout
) -> None:
    to_learn, held_out = split_sample()
    rows = list(read_rows(messages, layout=layout)) if messages else held_out
    with tempfile.TemporaryDirectory(prefix="paidan-demo-") as scratch:
        if model is None:
            from training.train import train

            print(f"Training {recipe} on {len(to_learn)} model-written sample messages.")
            print(f"With so few, automatic dispatch aims at {TARGET_ACCURACY:.0%} accuracy.", flush=True)
            file, model = Path(scratch, "sample.jsonl"), Path(scratch, "model")
            file.write_bytes(b"\n".join(row.raw for row in to_learn))
            train([file], model, recipe, encoder=encoder, small=True, target_accuracy=TARGET_ACCURACY)
        table = config_table(model, "localhost", "messages", "citizen.messages")
        stream = Stream(**table["streams"]["messages"])
        with embedded_broker([stream.topic, stream.corrections_topic, *stream.output_topics]) as bootstrap:
            print(f"\nSending {len(rows):,} messages to {stream.topic}. They arrive in:\n", flush=True)
            counts = asyncio.run(_route(_config(bootstrap, stream), rows))
    print(f"\n{counts.total():,} of {len(rows):,} messages arrived.")
    labels = {topic: label for label, topic in stream.routes.items()} | {stream.review_topic: "for a person"}
    for topic in stream.output_topics:
        print(printable(f"{counts[topic]:7,}  {topic}  {labels.get(topic, 'unreadable')}"))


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
        kafka=Kafka(bootstrap=bootstrap),
        monitor=Monitor(port=0),
        streams={"messages": stream.model_copy(update={"allow_expiry": True})},
    )


async def _route(config: Config, rows: list[Row]) -> Counter[str]:
    topics, stop = config.streams["messages"].output_topics, asyncio.Event()
    counts: Counter[str] = Counter()
    with unwrapped():
        async with (
            asyncio.TaskGroup() as tasks,
            aclosing(arrivals(config.kafka, topics, None, True)) as arrived,
        ):
            tasks.create_task(serve(config, stop))
            for window in batches(rows, len(rows), WINDOW_BYTES):
                await send_rows(config, "messages", window)
                for _ in window:
                    record = await anext(arrived)
                    counts[record.topic] += 1
                    print(as_line(record, STANDARD_FIELDS, max(map(len, topics))), flush=True)
            stop.set()
    return counts
