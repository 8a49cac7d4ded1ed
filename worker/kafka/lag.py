"""How far a consumer group is behind, as Kafka sees it."""

import time
from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.structs import OffsetAndMetadata

from schemas.config import Kafka
from worker.kafka.clients import Offsets, open_consumer, retried, until_answered
from worker.kafka.reading import read_between, time_of


class CommitNote(NamedTuple):
    """What a worker keeps with the offsets of its input."""

    version: str
    error_debt: int  # see worker/stream/isolation.py

    @classmethod
    def of(cls, commit: OffsetAndMetadata) -> Self:
        version, _, debt = (commit.metadata or "").partition(" ")
        return cls(version, int(debt) if debt.isdecimal() else 0)

    def __str__(self) -> str:
        return f"{self.version} {self.error_debt}" if self.error_debt else self.version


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

    def within(self, partitions: Collection[TopicPartition]) -> Self:
        """What waits in those partitions."""
        return replace(self, ends={each: end for each, end in self.ends.items() if each in partitions})


def open_lag_reader(kafka: Kafka) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
    """To other readers, a partition ends where an open transaction begins, however much waits behind it."""
    # A byte is enough for the oldest message's age: Kafka always sends the first batch whole.
    return open_consumer(
        kafka, isolation_level="read_uncommitted", max_partition_fetch_bytes=1, keep_corrupt=True
    )


async def read_backlog(
    admin: AIOKafkaAdminClient, reader: AIOKafkaConsumer, group: str, partitions: Sequence[TopicPartition]
) -> Backlog:
    """`reader` is from `open_lag_reader`. It keeps trying while a broker restarts, so it needs a deadline."""
    # Before the commits, lest progress look like expiry.
    firsts = await until_answered(lambda: reader.beginning_offsets(partitions))
    commits = await read_commits(admin, group, partitions)
    ends = await until_answered(lambda: reader.end_offsets(partitions))
    committed = {partition: max(firsts[partition], commit.offset) for partition, commit in commits.items()}
    return Backlog(
        firsts=firsts,
        starts=firsts | committed,
        ends=ends,
        expired=sum(max(0, firsts[partition] - commit.offset) for partition, commit in commits.items()),
        versions=sorted({CommitNote.of(commit).version for commit in commits.values() if commit.metadata}),
    )


async def read_commits(
    admin: AIOKafkaAdminClient, group: str, partitions: Sequence[TopicPartition]
) -> dict[TopicPartition, OffsetAndMetadata]:
    # Empty while a broker loads its groups: aiokafka overlooks that error.
    found = await until_answered(lambda: admin.list_consumer_group_offsets(group, partitions=partitions))
    return {partition: commit for partition, commit in found.items() if commit.offset >= 0}


async def count_members(admin: AIOKafkaAdminClient, group: str) -> int:
    (description,) = await retried(lambda: admin.describe_consumer_groups([group]))
    return len(description.to_object()["groups"][0]["members"])


async def first_waiting(reader: AIOKafkaConsumer, kafka: Kafka, backlog: Backlog) -> list[ConsumerRecord]:
    """One record of each partition that has any waiting."""
    found = []
    for partition, end in backlog.ends.items():
        async for records in read_between(reader, kafka, backlog.starts, {partition: end}):
            found.append(records[0])
            break
    return found


def oldest_age(records: Sequence[ConsumerRecord]) -> float:
    """Seconds since the oldest was produced."""
    return time.time() - min(map(time_of, records)) if records else 0
