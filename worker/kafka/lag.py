"""How far a consumer group is behind, as Kafka sees it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from schemas.config import Kafka
from worker.kafka.clients import Offsets, until_answered
from worker.kafka.reading import read_between


@dataclass(frozen=True)
class Backlog:
    firsts: Offsets  # the oldest that Kafka still holds
    starts: Offsets  # the next that the group will read
    ends: Offsets
    expired: int  # deleted by retention before the group had read them
    versions: list[str]  # of the model, as noted in the commits

    @property
    def lag(self) -> int:
        return sum(max(0, end - self.starts[partition]) for partition, end in self.ends.items())


async def read_backlog(
    admin: AIOKafkaAdminClient, reader: AIOKafkaConsumer, group: str, partitions: Sequence[TopicPartition]
) -> Backlog:
    """Keeps trying while a broker restarts, so it needs a deadline around it."""
    if not partitions:
        return Backlog({}, {}, {}, 0, [])
    # Before the commits, lest progress look like expiry.
    firsts = await until_answered(lambda: reader.beginning_offsets(partitions))
    # Empty while a broker loads its groups: aiokafka overlooks that error.
    found = await until_answered(lambda: admin.list_consumer_group_offsets(group, partitions=partitions))
    ends = await until_answered(lambda: reader.end_offsets(partitions))
    commits = {partition: commit for partition, commit in found.items() if commit.offset >= 0}
    return Backlog(
        firsts=firsts,
        starts={partition: max(firsts[partition], found[partition].offset) for partition in partitions},
        ends=ends,
        expired=sum(max(0, firsts[partition] - commit.offset) for partition, commit in commits.items()),
        versions=sorted({commit.metadata for commit in commits.values() if commit.metadata}),
    )


async def oldest_age(reader: AIOKafkaConsumer, kafka: Kafka, backlog: Backlog) -> float:
    """Seconds since the oldest waiting message was produced."""
    now = oldest = time.time()
    for partition, end in backlog.ends.items():
        async for records in read_between(reader, kafka, backlog.starts, {partition: end}):
            if records[0].timestamp > 0:
                oldest = min(oldest, records[0].timestamp / 1000)
            break
    return now - oldest
