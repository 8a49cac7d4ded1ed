"""Who holds each corrected message: a hash table kept in a compacted topic, so that no worker keeps it.

A record is one of 65,536 buckets, whole, and compaction leaves each bucket's latest. Kafka finds a record
only by its offset, so a worker keeps the buckets' offsets, and now and then writes them to the topic as a
directory. Opening the ledger reads the last directory and the few records after it, however large the
ledger is. Looking a message up fetches one bucket.

Offsets come only from reading the topic back, so a batch that was aborted leaves no trace. A bucket is
replaced whole, so only one worker may write at a time.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from hashlib import blake2b

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from schemas.config import Kafka
from schemas.config.stream import Stream
from schemas.errors import PaidanError
from schemas.records import RecordLocation, encode
from schemas.stored import Stored, decode_stored
from worker.kafka.publisher import Outgoing, Publisher
from worker.kafka.reading import find, read_between, read_bounds
from worker.stream.corrections.following import follow
from worker.stream.corrections.resolving import Entry

BUCKETS = 2**16
EMPTY = -1  # the offset of a bucket that was never written
DIRECTORY_KEY = b"directory"
DIRECTORY_EVERY = 200  # offsets

_RAW_BUCKET = msgspec.msgpack.Decoder(dict[bytes, msgspec.Raw])
_ENTRY = msgspec.msgpack.Decoder(Entry)


class Directory(Stored, frozen=True, kw_only=True):
    FORMAT = 1
    reached: int  # it knows of every bucket before this offset
    offsets: list[int]
    topics: frozenset[str]  # that the stream routes to, or once did


def digest_of(id: bytes) -> bytes:
    return blake2b(id, digest_size=12).digest()


def bucket_of(digest: bytes) -> int:
    return int.from_bytes(digest[:2])


async def write(publisher: Publisher, records: list[Outgoing]) -> None:
    if await publisher.publish(records):
        raise PaidanError(f"{records[0].topic} refuses a record. Raise its max.message.bytes.")


class Buckets:
    """Those that a batch needs, and its changes to them. Only the entries asked for are decoded."""

    def __init__(self, stored: Mapping[int, bytes]) -> None:
        self._buckets: dict[int, dict[bytes, msgspec.Raw]] = defaultdict(dict)
        self._buckets |= {number: _RAW_BUCKET.decode(value) for number, value in stored.items()}
        self._changed: set[int] = set()

    def get(self, digest: bytes) -> Entry | None:
        raw = self._buckets[bucket_of(digest)].get(digest)
        return _ENTRY.decode(raw) if raw else None

    def put(self, digest: bytes, entry: Entry) -> None:
        if entry != self.get(digest):
            self._buckets[bucket_of(digest)][digest] = msgspec.Raw(msgspec.msgpack.encode(entry))
            self._changed.add(bucket_of(digest))

    def changes(self, topic: str) -> list[Outgoing]:
        return [
            Outgoing(topic, b"%d" % number, msgspec.msgpack.encode(self._buckets[number]), partition=0)
            for number in sorted(self._changed)
        ]


class Ledger:
    def __init__(
        self, stream: Stream, kafka: Kafka, admin: AIOKafkaAdminClient, reader: AIOKafkaConsumer
    ) -> None:
        self._kafka, self._admin, self._reader = kafka, admin, reader
        self.partition = TopicPartition(stream.ledger_topic, 0)
        self.topics = frozenset([*stream.route_topics, stream.review_topic])
        self._offsets, self._reached = [EMPTY] * BUCKETS, 0
        self._directory: Directory | None = None

    @property
    def exists(self) -> bool:
        """False until a directory is read. An import writes it last."""
        return self._directory is not None

    async def catch_up(self, end: int | None = None) -> None:
        """Waits for any open transaction before `end`. With no `end`, it reads only what is stable."""
        firsts, ends = await read_bounds(self._admin, self._reader, self._kafka, [self.partition.topic])
        if end is None:
            end = ends[self.partition]
        if end < self._reached:
            raise self._damaged()
        if end - self._reached > 2 * DIRECTORY_EVERY:  # just opened, or another worker has been writing
            await self._skip_to_last_directory(end)
        reached = {self.partition: self._reached}
        async for step in follow(self._reader, self._kafka, reached, firsts, {self.partition: end}):
            for record in step.records:
                if record.key == DIRECTORY_KEY:
                    self._note_directory(record)
                else:
                    self._offsets[int(record.key)] = record.offset
            self._reached = step.end

    async def buckets_for(self, digests: Collection[bytes]) -> Buckets:
        places = {
            number: RecordLocation(self.partition.topic, 0, self._offsets[number])
            for number in map(bucket_of, digests)
            if self._offsets[number] != EMPTY
        }
        found = await find(self._admin, self._reader, self._kafka, places.values())
        if any(place not in found or found[place].key != b"%d" % number for number, place in places.items()):
            raise self._damaged()
        return Buckets({number: found[place].value for number, place in places.items()})

    def directory_if_due(self) -> list[Outgoing]:
        last = self._directory
        if last and last.topics == self.topics and self._reached - last.reached < DIRECTORY_EVERY:
            return []
        directory = Directory(reached=self._reached, offsets=self._offsets, topics=self.topics)
        return [Outgoing(self.partition.topic, DIRECTORY_KEY, encode(directory), partition=0)]

    async def _skip_to_last_directory(self, end: int) -> None:
        for stop in range(end, self._reached, -DIRECTORY_EVERY):
            span = {self.partition: max(self._reached, stop - DIRECTORY_EVERY)}, {self.partition: stop}
            async for records in read_between(self._reader, self._kafka, *span):
                for record in records:
                    if record.key == DIRECTORY_KEY:
                        directory = self._note_directory(record)
                        self._offsets, self._reached = directory.offsets, directory.reached
                        return

    def _note_directory(self, record: ConsumerRecord) -> Directory:
        self._directory = decode_stored(record.value, Directory, self.partition.topic)
        self.topics |= self._directory.topics
        return self._directory

    def _damaged(self) -> PaidanError:
        return PaidanError(
            f"{self.partition.topic} has lost records. Stop the workers, delete that topic, "
            "and rebuild it with `paidan init --create-topics`."
        )
