"""Fetches records from Kafka by their offsets."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import aclosing

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from schemas.config import Kafka
from schemas.records import Source
from worker.kafka.backlog import read_bounds
from worker.kafka.reading import read_between


async def find(
    admin: AIOKafkaAdminClient, reader: AIOKafkaConsumer, kafka: Kafka, places: Collection[Source]
) -> dict[Source, ConsumerRecord]:
    """Leaves out those that Kafka no longer holds, or never did."""
    if not places:
        return {}
    firsts, ends = await read_bounds(admin, reader, kafka, {place.topic for place in places})
    wanted: dict[TopicPartition, set[int]] = defaultdict(set)
    for place in places:
        partition = TopicPartition(place.topic, place.partition)
        if partition in ends and firsts[partition] <= place.offset < ends[partition]:
            wanted[partition].add(place.offset)
    found: dict[Source, ConsumerRecord] = {}
    for partition, offsets in wanted.items():
        while offsets:  # one fetch often brings several, and what lies between fetches is skipped
            span = {partition: min(offsets)}, {partition: max(offsets) + 1}
            async with aclosing(read_between(reader, kafka, *span)) as runs:
                if not (records := await anext(runs, None)):
                    break
            found |= {
                Source(each.topic, each.partition, each.offset): each
                for each in records
                if each.offset in offsets
            }
            offsets = {offset for offset in offsets if offset > records[-1].offset}
    return found
