"""Reads the sidecar's records. Faust's own consumer would commit a batch that failed to be stored."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from aiokafka import ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError

from schemas.config import Config
from worker.kafka.clients import CLOSE_SECONDS, deadline, open_group_member

MAX_BATCH = 2000


class Reader(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, config: Config, topics: Sequence[str]) -> None:
        self._kafka, self._group, self._topics = config.kafka, config.sidecar_group, topics
        self._batch_in_hand = asyncio.Lock()
        self._stopping = False

    async def run(self, store: Callable[[list[ConsumerRecord]], Awaitable[None]]) -> None:
        """After an error, a new call goes on from the last commit."""
        async with open_group_member(self._kafka, self._group) as consumer:
            consumer.subscribe(self._topics, listener=self)
            while not self._stopping:
                async with deadline(self._kafka, "reading the routed records"):
                    fetched = await consumer.getmany(timeout_ms=1000, max_records=MAX_BATCH)
                async with self._batch_in_hand:
                    await store([record for records in fetched.values() for record in records])
                    # Even with no records: that passes transaction markers, and finds a dead broker.
                    async with deadline(self._kafka, "committing"):
                        with suppress(CommitFailedError):  # put out of the group, so it is read again
                            await consumer.commit()

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        """Waits for the commit, or the next owner would count the batch a second time."""
        async with self._batch_in_hand:
            pass

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        pass

    async def stop(self) -> None:
        """Gives the batch in hand a moment to be committed. With Redis or Kafka down, it is read again."""
        self._stopping = True
        with suppress(TimeoutError):
            async with asyncio.timeout(CLOSE_SECONDS), self._batch_in_hand:
                pass
