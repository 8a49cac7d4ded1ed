"""The state of each stream, read from Kafka and the model folder. No worker needs to be running."""

from collections import Counter

import msgspec

from models.store.folder import ModelFolder
from schemas.config import Config
from worker.kafka.clients import deadline, open_admin
from worker.kafka.lag import count_members, first_waiting, oldest_age, open_lag_reader, read_backlog
from worker.kafka.patches.batches import CorruptBatch
from worker.kafka.topics import partitions_of
from worker.stream.deliveries import CAUSE, header_text
from worker.stream.replay import waiting_dead_letters


class StreamStatus(msgspec.Struct):
    topic: str
    workers: int
    lag: int
    oldest_waiting_seconds: float
    expired: int
    corrupt: list[str]  # the places of batches that stop their partitions
    current_version: str
    committed_versions: list[str]
    dead_letters: dict[str, int]


async def stream_status(config: Config, name: str) -> StreamStatus:
    kafka, stream, group = config.kafka, config.streams[name], config.group(name)
    async with open_admin(kafka) as admin, open_lag_reader(kafka) as reader, deadline(kafka, "measuring lag"):
        backlog = await read_backlog(admin, reader, group, await partitions_of(admin, [stream.topic]))
        waiting = await first_waiting(reader, kafka, backlog)
        workers = await count_members(admin, group)
    causes = Counter([header_text(dead.headers, CAUSE) async for dead in waiting_dead_letters(kafka, stream)])
    return StreamStatus(
        topic=stream.topic,
        workers=workers,
        lag=backlog.lag,
        oldest_waiting_seconds=round(oldest_age(waiting), 1),
        expired=backlog.expired,
        corrupt=sorted(each.place for each in waiting if isinstance(each, CorruptBatch)),
        current_version=ModelFolder(stream.model).manifest().version,
        committed_versions=backlog.versions,
        dead_letters=dict(causes),
    )
