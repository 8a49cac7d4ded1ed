"""Reads the sidecar's records. Faust's own consumer would commit a batch that failed to be stored."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError

from schemas.config import Config
from worker.kafka.clients import CLOSE_SECONDS, deadline, open_admin, open_group_member
from worker.kafka.lag import open_lag_reader, read_backlog
from worker.kafka.patches.groups import fetched_partitions
from worker.kafka.topics import partitions_of
from worker.stream.progress import Progress

MAX_BATCH = 2000


async def _fetch_evenly(consumer: AIOKafkaConsumer) -> dict[TopicPartition, list[ConsumerRecord]]:
    """Left to itself, aiokafka hands out a megabyte of one partition before a record of the next.

    Only the first call waits, so no rebalance can come between them.
    """
    fetched = await consumer.getmany(timeout_ms=1000, max_records=1)
    waiting = fetched_partitions(consumer) if fetched else []
    for partition in waiting:
        more = await consumer.getmany(partition, max_records=max(1, MAX_BATCH // len(waiting)))
        if records := more.get(partition):
            fetched.setdefault(partition, []).extend(records)
    return fetched


class Reader(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, config: Config, topics: Sequence[str]) -> None:
        self._kafka, self._group, self._topics = config.kafka, config.sidecar_group, topics
        self._batch_in_hand = asyncio.Lock()
        self._stopping = False
        self.progress = Progress()

    async def run(self, store: Callable[[list[ConsumerRecord]], Awaitable[None]]) -> None:
        """After an error, a new call goes on from the last commit."""
        self.progress.joining()
        async with open_group_member(self._kafka, self._group) as consumer:
            consumer.subscribe(self._topics, listener=self)
            while not self._stopping:
                async with deadline(self._kafka, "reading the routed records"):
                    fetched = await _fetch_evenly(consumer)
                async with self._batch_in_hand:
                    await store([record for records in fetched.values() for record in records])
                    # Even with no records: that passes transaction markers, and finds a dead broker.
                    async with deadline(self._kafka, "committing"):
                        with suppress(CommitFailedError):  # put out of the group, so it is read again
                            await consumer.commit()
                            offsets = {each: records[-1].offset + 1 for each, records in fetched.items()}
                            self.progress.committed(offsets, next_in_line=())

    async def measure(self) -> None:
        """A consumer that has lost its cluster is as silent as an idle one, so Kafka is asked what waits."""
        kafka = self._kafka
        async with open_admin(kafka) as admin, open_lag_reader(kafka) as reader:
            async with deadline(kafka, "measuring lag"):
                partitions = await partitions_of(admin, self._topics)
                backlog = await read_backlog(admin, reader, self._group, partitions)
            self.progress.measured(backlog)

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        """Waits for the commit, or the next owner would count the batch a second time."""
        self.progress.joining()
        async with self._batch_in_hand:
            pass

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self.progress.assigned(sorted(assigned))

    async def stop(self) -> None:
        """Gives the batch in hand a moment to be committed. With Redis or Kafka down, it is read again."""
        self._stopping = True
        with suppress(TimeoutError):
            async with asyncio.timeout(CLOSE_SECONDS), self._batch_in_hand:
                pass
