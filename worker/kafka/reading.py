"""Reads records outside any consumer group, so that nothing is taken from anyone."""

import time
from collections import defaultdict
from collections.abc import AsyncGenerator, Collection, Sequence
from contextlib import aclosing

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from schemas.config import Kafka
from schemas.records import RecordLocation
from worker.kafka.clients import Offsets, deadline, open_admin, open_consumer, until_answered
from worker.kafka.topics import partitions_of


def time_of(record: ConsumerRecord) -> float:
    """A producer's clock may be ahead, or unset."""
    return min(time.time(), record.timestamp / 1000) if record.timestamp > 0 else time.time()


def location_of(record: ConsumerRecord) -> RecordLocation:
    return RecordLocation(record.topic, record.partition, record.offset)


async def read_bounds(
    admin: AIOKafkaAdminClient, reader: AIOKafkaConsumer, kafka: Kafka, topics: Collection[str]
) -> tuple[Offsets, Offsets]:
    """The first and the end offset of each of the topics' partitions."""
    if not topics:
        return {}, {}
    async with deadline(kafka, f"measuring {', '.join(topics)}"):
        partitions = await partitions_of(admin, topics)
        firsts = await until_answered(lambda: reader.beginning_offsets(partitions))
        return firsts, await until_answered(lambda: reader.end_offsets(partitions))


async def read_between(
    consumer: AIOKafkaConsumer, kafka: Kafka, starts: Offsets, ends: Offsets
) -> AsyncGenerator[list[ConsumerRecord], None]:
    """Yields the records of those offset ranges, a batch from one partition at a time."""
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


async def find(
    admin: AIOKafkaAdminClient, reader: AIOKafkaConsumer, kafka: Kafka, locations: Collection[RecordLocation]
) -> dict[RecordLocation, ConsumerRecord]:
    """Fetches records by their offsets. Leaves out those that Kafka no longer holds, or never did."""
    firsts, ends = await read_bounds(admin, reader, kafka, {location.topic for location in locations})
    wanted: dict[TopicPartition, set[int]] = defaultdict(set)
    for location in locations:
        partition = TopicPartition(location.topic, location.partition)
        if partition in ends and firsts[partition] <= location.offset < ends[partition]:
            wanted[partition].add(location.offset)
    found: dict[RecordLocation, ConsumerRecord] = {}
    for partition, offsets in wanted.items():
        while offsets:  # one fetch often brings several, and what lies between fetches is skipped
            start, end = {partition: min(offsets)}, {partition: max(offsets) + 1}
            async with aclosing(read_between(reader, kafka, start, end)) as batches:
                if not (records := await anext(batches, None)):
                    break
            found |= {location_of(each): each for each in records if each.offset in offsets}
            offsets = {offset for offset in offsets if offset > records[-1].offset}
    return found


async def read_topics(
    kafka: Kafka, topics: Sequence[str], last: int | None, follow: bool
) -> AsyncGenerator[ConsumerRecord, None]:
    """The last records of each partition, or all of them, and then those that follow."""
    async with open_admin(kafka) as admin, open_consumer(kafka) as reader:
        starts, ends = await read_bounds(admin, reader, kafka, topics)
        if last is not None:
            starts = {
                partition: await _start_of_last(reader, kafka, partition, range(first, ends[partition]), last)
                for partition, first in starts.items()
            }
        if not follow:
            async for records in read_between(reader, kafka, starts, ends):
                for record in records:
                    yield record
            return
        reader.assign(list(starts))
        for partition, start in starts.items():
            reader.seek(partition, start)
        while True:
            for records in (await reader.getmany(timeout_ms=1000)).values():
                for record in records:
                    yield record


async def _start_of_last(
    reader: AIOKafkaConsumer, kafka: Kafka, partition: TopicPartition, held: range, count: int
) -> int:
    """Markers and aborted records take up offsets too, so it looks ever further back."""
    if not count:
        return held.stop
    offsets: list[int] = []
    end, reach = held.stop, 2 * count
    while len(offsets) < count and end > held.start:
        start = max(held.start, end - reach)
        earlier = read_between(reader, kafka, {partition: start}, {partition: end})
        offsets[:0] = [record.offset async for records in earlier for record in records]
        end, reach = start, 2 * reach
    return offsets[-count:][0] if offsets else held.stop
