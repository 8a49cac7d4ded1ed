"""The state of each stream, read from Kafka and the model folder. No worker needs to be running."""

from collections import Counter

import msgspec

from models.store.folder import ModelFolder
from schemas.config import Config
from worker.kafka.clients import deadline, open_admin, open_consumer
from worker.kafka.lag import oldest_age, read_backlog
from worker.kafka.topics import partitions_of
from worker.stream.deliveries import CAUSE, header_text
from worker.stream.replay import waiting_dead_letters


class StreamStatus(msgspec.Struct):
    topic: str
    workers: int
    lag: int
    oldest_waiting_seconds: float
    expired: int
    current_version: str
    committed_versions: list[str]
    dead_letters: dict[str, int]


async def stream_status(config: Config, name: str) -> StreamStatus:
    kafka, stream, group = config.kafka, config.streams[name], config.group(name)
    async with open_admin(kafka) as admin, open_consumer(kafka) as reader, deadline(kafka, "measuring lag"):
        backlog = await read_backlog(admin, reader, group, await partitions_of(admin, [stream.topic]))
        age = await oldest_age(reader, kafka, backlog)
        (description,) = await admin.describe_consumer_groups([group])
    causes = Counter([header_text(dead.headers, CAUSE) async for dead in waiting_dead_letters(kafka, stream)])
    return StreamStatus(
        topic=stream.topic,
        workers=len(description.to_object()["groups"][0]["members"]),
        lag=backlog.lag,
        oldest_waiting_seconds=round(age, 1),
        expired=backlog.expired,
        current_version=ModelFolder(stream.model).manifest().version,
        committed_versions=backlog.versions,
        dead_letters=dict(causes),
    )
