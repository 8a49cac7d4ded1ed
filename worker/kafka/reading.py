"""Reads records outside any consumer group, so that nothing is taken from anyone."""

import time
from collections.abc import AsyncGenerator, Sequence

from aiokafka import AIOKafkaConsumer, ConsumerRecord

from schemas.config import Kafka
from worker.kafka.clients import Offsets, deadline, open_admin, open_consumer
from worker.kafka.topics import partitions_of


def time_of(record: ConsumerRecord) -> float:
    """A producer's clock may be ahead, or unset."""
    return min(time.time(), record.timestamp / 1000) if record.timestamp > 0 else time.time()


async def read_between(
    consumer: AIOKafkaConsumer, kafka: Kafka, starts: Offsets, ends: Offsets
) -> AsyncGenerator[list[ConsumerRecord], None]:
    """Yields the records of those offset ranges, a run from one partition at a time."""
    for partition, end in ends.items():
        if starts[partition] >= end:
            continue
        consumer.assign([partition])
        consumer.seek(partition, starts[partition])
        position = starts[partition]
        while position < end:
            async with deadline(kafka, f"reading {partition.topic}"):
                records: list[ConsumerRecord] = []
                while not records and position < end:
                    records = (await consumer.getmany(timeout_ms=100, max_records=1000)).get(partition, [])
                    position = await consumer.position(partition)  # it passes the gaps that records do not
            if records := [record for record in records if record.offset < end]:
                yield records


async def arrivals(
    kafka: Kafka, topics: Sequence[str], last: int | None, follow: bool
) -> AsyncGenerator[ConsumerRecord, None]:
    """The last records of each partition, or all of them, and then those that follow."""
    async with open_admin(kafka) as admin, open_consumer(kafka) as reader:
        async with deadline(kafka, "finding the topics"):
            partitions = await partitions_of(admin, topics)
            starts, ends = await reader.beginning_offsets(partitions), await reader.end_offsets(partitions)
        if last is not None:
            starts = {partition: max(start, ends[partition] - last) for partition, start in starts.items()}
        if not follow:
            async for records in read_between(reader, kafka, starts, ends):
                for record in records:
                    yield record
            return
        reader.assign(partitions)
        for partition, start in starts.items():
            reader.seek(partition, start)
        async for record in reader:
            yield record
