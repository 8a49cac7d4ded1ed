"""Sends dead letters back to their stream. A consumer group on the dead-letter topic marks those done."""

from collections import Counter
from collections.abc import AsyncIterator, Collection, Mapping
from dataclasses import dataclass, field
from typing import get_args

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from schemas.config import Config, Kafka
from schemas.errors import PaidanError
from schemas.records import Cause
from worker.backlog import read_backlog
from worker.deliveries import CAUSE, ID, READ_AT, SOURCE, TRUNCATED, header_text, place_in, portal_headers
from worker.kafka import deadline, open_admin, open_consumer, read_between
from worker.publisher import Outgoing, Publisher
from worker.terminal import printable
from worker.topics import partitions_of


@dataclass
class Replayed:
    sent: Counter[str] = field(default_factory=Counter)
    dismissed: Counter[str] = field(default_factory=Counter)
    only_a_prefix: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        gone = (f"Only the beginning of {id} is left. Ask the portal for it." for id in self.only_a_prefix)
        return "\n".join(
            [f"Replayed {tally(self.sent)}. Dismissed {tally(self.dismissed)}.", *map(printable, gone)]
        )


def tally(causes: Mapping[str, int]) -> str:
    parts = ", ".join(f"{cause} {count:,}" for cause, count in sorted(causes.items()))
    return printable(f"{sum(causes.values()):,} ({parts})") if causes else "0"


def replay_group(config: Config, name: str) -> str:
    return f"{config.group(name)}.replay"


async def waiting_letters(
    config: Config, name: str
) -> AsyncIterator[tuple[list[ConsumerRecord], ConsumerRecord]]:
    """Runs of dead letters not yet replayed, each with the last record that it accounts for.

    It ends where the topic ended at the start, so a letter that dies again is not chased round.
    """
    kafka, seen = config.kafka, set()
    async with open_admin(kafka) as admin, open_consumer(kafka) as reader:
        async with deadline(kafka, "finding the dead letters"):
            partitions = await partitions_of(admin, [config.streams[name].dead_topic])
            backlog = await read_backlog(admin, reader, replay_group(config, name), partitions)
        # Old letters are read too: after a crash, the worker can write one twice, on either side of a replay.
        async for records in read_between(reader, kafka, backlog.firsts, backlog.ends):
            start = backlog.starts[TopicPartition(records[0].topic, records[0].partition)]
            letters = []
            for record in records:
                read_at = place_in(record.headers, READ_AT)
                if read_at and read_at not in seen and record.offset >= start:
                    letters.append(record)
                seen.add(read_at)
            if records[-1].offset >= start:
                yield letters, records[-1]


async def replay_letters(config: Config, name: str, dismiss: Collection[str], done: Replayed) -> None:
    """Fills in `done` as it goes, so that an error half way hides nothing."""
    kafka, stream = config.kafka, config.streams[name]
    if unknown := set(dismiss).difference(get_args(Cause)):
        raise PaidanError(f"{unknown.pop()} is not a cause. Use one of: {', '.join(get_args(Cause))}.")
    if stream.shadow:
        raise PaidanError(f"{name} is a shadow: replaying would give the live stream its messages again.")
    async with (
        Publisher(kafka) as publisher,
        open_consumer(kafka) as reader,
        open_consumer(kafka, group_id=replay_group(config, name)) as bookmark,
    ):

        async def mark(record: ConsumerRecord, offset: int) -> None:
            partition = TopicPartition(record.topic, record.partition)
            if partition not in bookmark.assignment():
                bookmark.assign([partition])
                bookmark.pause(partition)
            async with deadline(kafka, "marking dead letters as replayed"):
                await bookmark.commit({partition: offset})

        async for letters, last in waiting_letters(config, name):
            for letter in letters:  # one at a time, so that an interruption repeats one at most
                cause = header_text(letter.headers, CAUSE)
                if cause in dismiss:
                    done.dismissed[cause] += 1
                    continue
                whole = (
                    await _original(reader, kafka, letter) if TRUNCATED in dict(letter.headers) else letter
                )
                if whole is None:
                    done.only_a_prefix.append(header_text(letter.headers, ID))
                    continue
                headers = [*portal_headers(whole.headers), (SOURCE, dict(letter.headers).get(SOURCE))]
                if await publisher.publish(
                    [Outgoing(stream.topic, whole.key, whole.value, headers, letter.partition)]
                ):
                    raise PaidanError(
                        f"{stream.topic} refuses {header_text(letter.headers, ID)} as too large, now that a "
                        "header names its source. Raise the topic's max.message.bytes and replay again."
                    )
                await mark(letter, letter.offset + 1)
                done.sent[cause] += 1
            await mark(last, last.offset + 1)


async def _original(reader: AIOKafkaConsumer, kafka: Kafka, letter: ConsumerRecord) -> ConsumerRecord | None:
    """The input that a shortened dead letter stands for, while its topic still holds it."""
    if at := place_in(letter.headers, READ_AT):
        partition = TopicPartition(at.topic, at.partition)
        async for records in read_between(reader, kafka, {partition: at.offset}, {partition: at.offset + 1}):
            return records[0]
    return None
