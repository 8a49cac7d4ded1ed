"""Publishes records in order, and returns only when Kafka has answered for each one."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from typing import Self, TypeVar
from zlib import crc32

import msgspec
from aiokafka import AIOKafkaProducer, TopicPartition, errors

from schemas.config import Kafka
from schemas.errors import PaidanError
from worker.kafka.clients import close, deadline, new_producer
from worker.kafka.errors import Interrupted, refusal
from worker.kafka.patches.producing import take_back

Headers = Sequence[tuple[str, bytes | None]]

TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)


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
        self._producer = await self._new_producer()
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
                sent = {to: await self._send(to, queue[: batch_limits[to]]) for to, queue in waiting.items()}
                # flush() would succeed even if one of these had failed.
                answers = await asyncio.gather(*(each for _, each in sent.values()), return_exceptions=True)
                failure = None
                for (target, (count, _)), answer in zip(sent.items(), answers, strict=True):
                    queue = waiting[target]
                    if isinstance(answer, TOO_LARGE):
                        take_back(self._producer, target, count)
                        batch_limits[target] = max(1, count // 2)
                        if count == 1:
                            too_large.append(queue.pop(0))
                    elif isinstance(answer, errors.KafkaError):
                        failure = refusal(answer, f"publishing to {target.topic}")
                        if not isinstance(failure, Interrupted):
                            raise failure
                    elif isinstance(answer, BaseException):
                        raise answer
                    else:
                        del queue[:count]
                        batch_limits[target] = max(batch_limits[target], 2 * count)
                    if not queue:
                        del waiting[target]
                if failure:
                    await self._recover_from(failure)
        return too_large

    async def _new_producer(self) -> AIOKafkaProducer:
        return await new_producer(self._kafka)

    async def _recover_from(self, failure: PaidanError) -> None:
        """Whether Kafka stored the batch is unknown, and so is the next sequence number: it starts anew."""
        await close(self._producer)
        while True:
            try:
                self._producer = await self._new_producer()
                return
            except Interrupted:  # a broker may be restarting, and the caller has a deadline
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
