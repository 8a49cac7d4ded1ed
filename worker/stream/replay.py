"""Sends dead letters back to their stream, and notes each in the stream's `.replayed` topic.

A consumer group's offsets would not do as the note: Kafka forgets them after a week.
"""

from collections import Counter
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass, field
from typing import get_args

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from schemas.config import Kafka
from schemas.config.stream import Stream
from schemas.errors import PaidanError
from schemas.records import Cause
from worker.kafka.clients import deadline, open_consumer
from worker.kafka.publisher import Outgoing, Publisher
from worker.kafka.reading import arrivals, read_between
from worker.stream.deliveries import (
    CAUSE,
    ID,
    PRODUCED_AT,
    READ_AT,
    SOURCE,
    TRUNCATED,
    header_text,
    place_in,
    portal_headers,
)


@dataclass
class Replayed:
    sent: Counter[str] = field(default_factory=Counter)
    dismissed: Counter[str] = field(default_factory=Counter)
    stuck: list[str] = field(default_factory=list)


def _identity(letter: ConsumerRecord) -> bytes:
    """Alike for a letter written twice after a crash. The time tells apart the offsets of a remade topic."""
    return f"{header_text(letter.headers, READ_AT)}@{header_text(letter.headers, PRODUCED_AT)}".encode()


async def waiting_letters(kafka: Kafka, stream: Stream) -> AsyncIterator[ConsumerRecord]:
    """It ends where the topic ended at the start, so a letter that dies again is not chased round."""
    notes = [] if stream.shadow else [stream.replayed_topic]
    seen = {note.key async for note in arrivals(kafka, notes, last=None, follow=False)}
    async for letter in arrivals(kafka, [stream.dead_topic], last=None, follow=False):
        if header_text(letter.headers, CAUSE) and _identity(letter) not in seen:
            seen.add(_identity(letter))
            yield letter


async def replay_letters(kafka: Kafka, stream: Stream, dismiss: Collection[str], done: Replayed) -> None:
    """Fills in `done` as it goes, so that an error half way hides nothing."""
    if unknown := set(dismiss).difference(get_args(Cause)):
        raise PaidanError(f"{unknown.pop()} is not a cause. Use one of: {', '.join(get_args(Cause))}.")
    if stream.shadow:
        raise PaidanError("This stream is a shadow: replaying would give the live one its messages again.")
    async with Publisher(kafka) as publisher, open_consumer(kafka) as reader:
        # One at a time, so that an interruption repeats one at most.
        async for letter in waiting_letters(kafka, stream):
            cause, id = header_text(letter.headers, CAUSE), header_text(letter.headers, ID)
            if cause in dismiss:
                counts, note = done.dismissed, b"dismissed"
            elif (again := await _input_again(reader, kafka, stream, letter)) is None:
                done.stuck.append(f"Only the beginning of {id} is left. Ask the portal to send it again.")
                continue
            elif await publisher.publish([again]):
                done.stuck.append(f"{id} is too large for {again.topic}. Raise its max.message.bytes.")
                continue
            else:
                counts, note = done.sent, b"sent"
            counts[cause] += 1
            await publisher.publish([Outgoing(stream.replayed_topic, _identity(letter), note)])


async def _input_again(
    reader: AIOKafkaConsumer, kafka: Kafka, stream: Stream, letter: ConsumerRecord
) -> Outgoing | None:
    whole = await _original(reader, kafka, letter) if header_text(letter.headers, TRUNCATED) else letter
    if whole is None:
        return None
    headers = [*portal_headers(whole.headers), (SOURCE, header_text(letter.headers, SOURCE).encode())]
    read_at = place_in(letter.headers, READ_AT)
    corrects = read_at and read_at.topic == stream.corrections_topic
    return Outgoing(
        stream.corrections_topic if corrects else stream.topic,
        whole.key,
        whole.value,
        headers,
        letter.partition,
    )


async def _original(reader: AIOKafkaConsumer, kafka: Kafka, letter: ConsumerRecord) -> ConsumerRecord | None:
    """The input that a shortened dead letter stands for, while its topic still holds it."""
    if at := place_in(letter.headers, READ_AT):
        partition = TopicPartition(at.topic, at.partition)
        async with deadline(kafka, f"reading {at.topic}"):
            end = min(at.offset + 1, (await reader.end_offsets([partition]))[partition])
        async for (record,) in read_between(reader, kafka, {partition: at.offset}, {partition: end}):
            if str(record.timestamp) == header_text(letter.headers, PRODUCED_AT):
                return record
    return None
