"""Sends dead letters back to their stream, and notes each in the stream's `.replayed` topic.

A consumer group's offsets would not do as the note: Kafka forgets them after a week.
"""

from collections import Counter
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass, field
from typing import get_args

from aiokafka import AIOKafkaConsumer, ConsumerRecord
from aiokafka.admin import AIOKafkaAdminClient

from schemas.config import Kafka
from schemas.config.stream import Stream
from schemas.errors import PaidanError
from schemas.records import Cause
from worker.kafka.clients import open_admin, open_consumer
from worker.kafka.publisher import Outgoing, Publisher
from worker.kafka.reading import find, read_topics
from worker.stream.deliveries import (
    CAUSE,
    COPY_TO,
    DETAIL,
    ID,
    PRODUCED_AT,
    READ_AT,
    ROW,
    SOURCE,
    TRUNCATED,
    header_text,
    location_in,
    portal_headers,
    replay_headers,
    row_header,
    rows_in,
)


@dataclass
class Replayed:
    sent: Counter[str] = field(default_factory=Counter)
    dismissed: Counter[str] = field(default_factory=Counter)
    stuck: list[str] = field(default_factory=list)


def _identity(dead: ConsumerRecord) -> bytes:
    """The same if a crash wrote it twice. The time tells apart the offsets of a remade topic."""
    identity = f"{header_text(dead.headers, READ_AT)}@{header_text(dead.headers, PRODUCED_AT)}"
    # Several rows of one record can die, and several copies of one row.
    parts = [identity, header_text(dead.headers, ROW), header_text(dead.headers, COPY_TO)]
    return ":".join(filter(None, parts)).encode()


async def waiting_dead_letters(kafka: Kafka, stream: Stream) -> AsyncIterator[ConsumerRecord]:
    """It ends where the topic ended at the start, so a dead letter that dies again is not chased round."""
    notes = [] if stream.shadow else [stream.replayed_topic]
    seen = {note.key async for note in read_topics(kafka, notes, last=None, follow=False)}
    async for dead in read_topics(kafka, [stream.dead_topic], last=None, follow=False):
        if header_text(dead.headers, CAUSE) and _identity(dead) not in seen:
            seen.add(_identity(dead))
            yield dead


async def replay_dead_letters(kafka: Kafka, stream: Stream, dismiss: Collection[str], done: Replayed) -> None:
    """Fills in `done` as it goes, so that an error half way hides nothing."""
    if unknown := set(dismiss).difference(get_args(Cause)):
        raise PaidanError(f"{unknown.pop()} is not a cause. Use one of: {', '.join(get_args(Cause))}.")
    if stream.shadow:
        raise PaidanError("This stream is a shadow: replaying would give the live one its messages again.")
    async with Publisher(kafka) as publisher, open_admin(kafka) as admin, open_consumer(kafka) as reader:
        # One at a time, so that an interruption repeats one at most.
        async for dead in waiting_dead_letters(kafka, stream):
            cause, id = header_text(dead.headers, CAUSE), header_text(dead.headers, ID)
            if cause in dismiss:
                counts, note = done.dismissed, b"dismissed"
            elif cause == "corrupt":
                done.stuck.append(f"{id}: {header_text(dead.headers, DETAIL)}. Have them sent again.")
                continue
            elif (again := await _input_again(admin, reader, kafka, stream, dead)) is None:
                done.stuck.append(f"Only the beginning of {id} is left. Ask the portal to send it again.")
                continue
            elif await publisher.publish([again]):
                done.stuck.append(f"{id} is too large for {again.topic}. Raise its max.message.bytes.")
                continue
            else:
                counts, note = done.sent, b"sent"
            counts[cause] += 1
            await publisher.publish([Outgoing(stream.replayed_topic, _identity(dead), note)])


async def _input_again(
    admin: AIOKafkaAdminClient, reader: AIOKafkaConsumer, kafka: Kafka, stream: Stream, dead: ConsumerRecord
) -> Outgoing | None:
    """None if the dead letter was shortened, and its topic no longer holds the input that it stands for."""
    whole, read_at = dead, location_in(dead.headers, READ_AT)
    if header_text(dead.headers, TRUNCATED):
        whole = read_at and (await find(admin, reader, kafka, [read_at])).get(read_at)
        if not whole or str(whole.timestamp) != header_text(dead.headers, PRODUCED_AT):
            return None
        if place := row_header(dead.headers):  # the other rows have been dealt with
            whole = next((row for row, _ in rows_in(whole, stream) if row_header(row.headers) == place), None)
            if whole is None:
                return None
    source = (SOURCE, header_text(dead.headers, SOURCE).encode())
    headers = [*portal_headers(whole.headers), *replay_headers(dead.headers), source]
    is_correction = read_at and read_at.topic == stream.corrections_topic
    topic = stream.corrections_topic if is_correction else stream.topic
    return Outgoing(topic, whole.key, whole.value, headers, dead.partition)
