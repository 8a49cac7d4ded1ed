"""Follows topics from offsets that the caller keeps with its own state, and reads the corrections topic."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from schemas.config import Kafka
from schemas.config.stream import Stream
from schemas.corrections import AUDIT_KEY, Correction, decode_correction
from schemas.records import BadRecord
from training.progress import chunks
from worker.kafka.clients import Offsets
from worker.kafka.reading import read_between


class Step(NamedTuple):
    """Store its records and move the offset from `start` to `end`, both at once."""

    partition: TopicPartition
    records: Sequence[ConsumerRecord]
    start: int
    end: int


async def follow(
    reader: AIOKafkaConsumer, kafka: Kafka, reached: Offsets, firsts: Offsets, ends: Offsets, most: int = 1000
) -> AsyncGenerator[Step, None]:
    """From what was reached to the ends, a partition at a time. A gap in the offsets means nothing."""
    for partition, end in ends.items():
        at, first = reached.get(partition, 0), firsts[partition]
        start = first if at > end else max(at, first)  # past the end, it was an earlier topic of this name
        async with aclosing(read_between(reader, kafka, {partition: start}, {partition: end})) as batches:
            async for batch in batches:
                for records in chunks(batch, most):
                    yield Step(partition, records, at, records[-1].offset + 1)
                    at = records[-1].offset + 1
        if at != end:  # transaction markers and aborted records take up offsets
            yield Step(partition, [], at, end)


def is_audit(record: ConsumerRecord) -> bool:
    return (record.key or b"").startswith(AUDIT_KEY)


def correction_in(record: ConsumerRecord, name: str, stream: Stream) -> Correction | BadRecord | None:
    """None for an audit label or a tombstone."""
    if record.value is None or is_audit(record):
        return None
    try:
        return decode_correction(record.key, record.value, name, stream)
    except BadRecord as problem:
        return problem
