"""One process of a baseline: a Faust `take()` agent or an aiokafka loop, around one of baseline_models.

`benchmarks.rig` starts it. It sends each message to its label's topic, and checks nothing.
"""

import argparse
import asyncio
import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import faust
import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRebalanceListener

from benchmarks.baseline_models import MODELS, Classify, text_of
from schemas.config import Config, load_config
from schemas.message import Message
from schemas.records import encode

Routed = tuple[str, bytes, bytes]  # topic, key and value
Route = Callable[[Sequence[bytes]], list[Routed]]

BATCH_BYTES = 500_000
LINGER_SECONDS = 0.02


class Input(msgspec.Struct):
    id: str
    title: str
    text: str


def routing(classify: Classify, routes: list[tuple[str, str]], values: Sequence[bytes]) -> list[Routed]:
    inputs = [msgspec.json.decode(value, type=Input) for value in values]
    numbers = classify([text_of(Message(each.text, each.title)) for each in inputs])
    routed = []
    for value, each, number in zip(values, inputs, numbers, strict=True):
        label, topic = routes[number]
        record = {"id": each.id, "revision": 0, "label": label, "message": msgspec.Raw(value)}
        routed.append((topic, each.id.encode(), encode(record)))
    return routed


def announce(assigned: Iterable[Any]) -> None:
    print(json.dumps({"event": "assigned", "partitions": [each.partition for each in assigned]}), flush=True)


async def faust_agent(config: Config, route: Route, batch: int) -> None:
    app = faust.App(
        config.group("messages"),
        broker=f"kafka://{config.kafka.bootstrap}",
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        key_serializer="raw",
        value_serializer="raw",
        broker_heartbeat_interval=1,
        producer_max_batch_size=BATCH_BYTES,
        producer_linger=LINGER_SECONDS,
    )

    @app.on_partitions_assigned.connect
    async def assigned(_: Any, partitions: Any, **__: Any) -> None:
        announce(partitions)

    @app.agent(app.topic(config.streams["messages"].topic))
    async def agent(stream: Any) -> None:
        async for values in stream.take(batch, within=0.1):
            for topic, key, value in await asyncio.to_thread(route, values):
                await app.producer.send(topic, key, value, None, None, None)  # cheaper than Topic.send

    await app.start()
    await app.wait_until_stopped()


class Announcer(ConsumerRebalanceListener):
    def on_partitions_revoked(self, revoked: Any) -> None:
        pass

    def on_partitions_assigned(self, assigned: Any) -> None:
        announce(assigned)


async def aiokafka_loop(config: Config, route: Route, batch: int) -> None:
    servers = {"bootstrap_servers": config.kafka.bootstrap}
    member = {
        "group_id": config.group("messages"),
        "session_timeout_ms": 60_000,
        "heartbeat_interval_ms": 1000,
    }
    async with (
        AIOKafkaConsumer(**servers, **member, auto_offset_reset="earliest") as consumer,
        AIOKafkaProducer(**servers, max_batch_size=BATCH_BYTES) as producer,
    ):
        consumer.subscribe([config.streams["messages"].topic], listener=Announcer())
        while True:
            fetched = await consumer.getmany(timeout_ms=500, max_records=batch)
            if values := [record.value for run in fetched.values() for record in run]:
                for topic, key, value in await asyncio.to_thread(route, values):
                    await producer.send(topic, value, key)


LOOPS = {"faust": faust_agent, "aiokafka": aiokafka_loop}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loop", choices=LOOPS)
    parser.add_argument("batch", type=int)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("path", type=Path)
    parser.add_argument("command", choices=["worker"])
    parser.add_argument("--config", type=Path, required=True)
    given = parser.parse_args()
    config = load_config(given.config)
    routes = sorted(config.streams["messages"].routes.items())
    route = partial(routing, MODELS[given.model](given.path), routes)
    asyncio.run(LOOPS[given.loop](config, route, given.batch))
