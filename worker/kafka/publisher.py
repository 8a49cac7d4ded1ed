"""Publishes records in order, and returns only when Kafka has answered for each one."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from typing import Self, TypeVar
from zlib import crc32

import msgspec
from aiokafka import TopicPartition, errors

from schemas.config import Kafka
from schemas.errors import PaidanError
from worker.kafka.clients import close, deadline, new_producer, refusal

Headers = Sequence[tuple[str, bytes | None]]

TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
LOST_SEQUENCE = (errors.OutOfOrderSequenceNumber, errors.UnknownProducerId)


class Outgoing(msgspec.Struct, gc=False):
    topic: str
    key: bytes | None
    value: bytes | None
    headers: Headers = ()
    lane: int = 0  # records with no key stay in order within a lane
    partition: int | None = None  # overrides the key


Record = TypeVar("Record", bound=Outgoing)


class Publisher:
    def __init__(self, kafka: Kafka) -> None:
        self._kafka = kafka

    async def __aenter__(self) -> Self:
        self._producer = await new_producer(self._kafka)
        return self

    async def __aexit__(self, *_: object) -> None:
        await close(self._producer)

    async def publish(self, records: Sequence[Record]) -> list[Record]:
        """Returns those that are too large for their topic. Any other failure raises."""
        too_large = []
        async with deadline(self._kafka, "publishing"):
            waiting = await self._by_partition(records)
            batch_limits = {target: len(queue) for target, queue in waiting.items()}
            while waiting:
                # One batch a partition at a time: a later one must not overtake one that is refused.
                sent = [
                    (target, *await self._send(target, queue[: batch_limits[target]]))
                    for target, queue in waiting.items()
                ]
                refused = False
                for target, count, answer in sent:
                    queue = waiting[target]
                    try:
                        await answer  # flush() would succeed even if this had failed
                        del queue[:count]
                        batch_limits[target] = max(batch_limits[target], 2 * count)
                    except TOO_LARGE:
                        refused = True
                        batch_limits[target] = max(1, count // 2)
                        if count == 1:
                            too_large.append(queue.pop(0))
                    except errors.KafkaError as error:
                        if not (error.retriable or isinstance(error, LOST_SEQUENCE)):
                            raise refusal(error, f"publishing to {target.topic}") from None
                        refused = True
                    if not queue:
                        del waiting[target]
                if refused:
                    await self._replace_producer()
        return too_large

    async def _replace_producer(self) -> None:
        """A refused batch uses up sequence numbers, so Kafka would refuse all that follow it."""
        await close(self._producer)
        while True:
            try:
                self._producer = await new_producer(self._kafka)
                return
            except PaidanError:  # a broker may be restarting, and the caller has a deadline
                await asyncio.sleep(0.5)

    async def _by_partition(self, records: Sequence[Record]) -> dict[TopicPartition, list[Record]]:
        topics = {record.topic for record in records}
        counts = {topic: len(await self._producer.partitions_for(topic)) for topic in topics}
        queues = defaultdict(list)
        for record in records:
            # CRC-32 is librdkafka's partitioner. aiokafka's murmur2 is written in Python.
            lane = record.lane if record.key is None else crc32(record.key)
            partition = lane % counts[record.topic] if record.partition is None else record.partition
            queues[TopicPartition(record.topic, partition)].append(record)
        return queues

    async def _send(
        self, target: TopicPartition, records: Sequence[Outgoing]
    ) -> tuple[int, Awaitable[object]]:
        batch, now = self._producer.create_batch(), int(time.time() * 1000)
        for record in records:
            if not batch.append(timestamp=now, key=record.key, value=record.value, headers=[*record.headers]):
                break
        count = batch.record_count()
        return count, await self._producer.send_batch(batch, target.topic, partition=target.partition)
