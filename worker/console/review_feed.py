"""Keeps a stream's review desk in step with Kafka, and publishes its choices as corrections."""

import logging
import time
from collections.abc import Collection, Sequence
from contextlib import AsyncExitStack, aclosing

from aiokafka import ConsumerRecord, TopicPartition

from schemas.errors import PaidanError
from schemas.records import BadRecord, RecordLocation, encode
from worker.console.review_records import correction_of, event_of, routed_in
from worker.kafka.clients import Offsets, deadline, open_admin, open_consumer
from worker.kafka.publisher import Outgoing, Publisher
from worker.kafka.reading import find, read_bounds
from worker.state.desk import AT_ONCE, Desk, Due, Offered, ReadStep, Settled
from worker.stream.corrections.following import follow
from worker.stream.deliveries import portal_headers

log = logging.getLogger(__name__)


class ReviewFeed:
    """Every sidecar follows all partitions, from offsets that are kept with the desk and lost with it."""

    def __init__(self, desk: Desk) -> None:
        self.desk, self._kafka, self._stream = desk, desk.config.kafka, desk.stream
        self._clients: AsyncExitStack | None = None
        self._ids, self._forgotten = desk.folder.ids, desk.folder.forgotten
        self._swept: frozenset[str] = frozenset()

    async def tick(self) -> None:
        try:
            if not self._clients:
                await self._connect()
            forgotten = self._forgotten.in_stream(self.desk.name)
            await self.desk.drop(frozenset(forgotten) - self._swept)
            self._swept = frozenset(forgotten)
            # Reading comes first: a correction made elsewhere must stop a choice that has not yet left.
            if await self._catch_up(forgotten):
                await self._send(await self.desk.lease())
            self._reader.unsubscribe()  # or it would go on fetching between ticks
            await self.desk.tidy()
        except Exception:
            await self.close()
            raise

    async def close(self) -> None:
        clients, self._clients = self._clients, None
        if clients:
            await clients.aclose()

    async def _connect(self) -> None:
        self._clients = clients = AsyncExitStack()
        self._admin = await clients.enter_async_context(open_admin(self._kafka))
        self._reader = await clients.enter_async_context(open_consumer(self._kafka))
        self._publisher = await clients.enter_async_context(Publisher(self._kafka))
        self._listed = float("-inf")

    async def _ends(self) -> Offsets:
        """Corrections first, so that a rebuild never offers a message that has been settled."""
        topics = [self._stream.corrections_topic, self._stream.review_topic]
        if time.monotonic() - self._listed > self.desk.config.sidecar.interval_seconds:
            self._firsts, ends = await read_bounds(self._admin, self._reader, self._kafka, topics)
            self._listed = time.monotonic()
        else:  # listing the cluster's topics is too much to ask every second
            async with deadline(self._kafka, "measuring the review topic"):
                ends = await self._reader.end_offsets(list(self._firsts))
        return {each: ends[each] for each in sorted(ends, key=lambda each: topics.index(each.topic))}

    async def _expire(self, partition: TopicPartition, below: int) -> None:
        in_review = partition.topic == self._stream.review_topic
        if in_review and (lost := await self.desk.expire(partition.partition, below)):
            log.error("Kafka deleted unreviewed messages", extra={"stream": self.desk.name, "messages": lost})

    async def _catch_up(self, forgotten: Collection[str]) -> bool:
        """False if another sidecar is reading the same records, or Redis was wiped meanwhile."""
        epoch, offsets = await self.desk.offsets()
        ends = await self._ends()
        reached = {partition: offsets.get(_field(partition), 0) for partition in ends}
        for partition, end in ends.items():
            if reached[partition] > end:  # an offset of an earlier topic of this name
                await self._expire(partition, reached[partition])
        async with aclosing(follow(self._reader, self._kafka, reached, self._firsts, ends, AT_ONCE)) as steps:
            async for step in steps:
                read = ReadStep(epoch, _field(step.partition), step.start, step.end)
                if not await self.desk.record(self._events(step.records, forgotten), read):
                    return False
        for partition, first in self._firsts.items():
            await self._expire(partition, first)
        return True

    def _events(self, records: Sequence[ConsumerRecord], gone: Collection[str]) -> list[Offered | Settled]:
        events = []
        for record in records:
            try:
                event = event_of(record, self.desk.name, self._stream, self._ids)
            except BadRecord as problem:
                facts = {"partition": record.partition, "offset": record.offset, "reason": str(problem)}
                log.error("a message in review cannot be read", extra={"stream": self.desk.name, **facts})
                continue
            if event and (event.card.id if isinstance(event, Offered) else event.id) not in gone:
                events.append(event)
        return events

    async def _send(self, due: Sequence[Due]) -> None:
        if not due:
            return
        stream, name = self._stream, self.desk.name
        places = [RecordLocation(stream.review_topic, one.entry.partition, one.entry.offset) for one in due]
        found = await find(self._admin, self._reader, self._kafka, places)
        forgotten, outgoing = self._forgotten.in_stream(name), []
        for (id, entry, choice), record in zip(due, map(found.get, places), strict=True):
            original = record and routed_in(record, name)
            if not original or (self._ids.of(original.id), original.revision) != (id, entry.revision):
                await self.desk.lose(id)
                log.error("a reviewed message has left the review topic", extra={"stream": name, "id": id})
            elif record and id not in forgotten:
                value = encode(correction_of(original, choice, stream))
                headers = portal_headers(record.headers)
                outgoing.append(Outgoing(stream.corrections_topic, original.id.encode(), value, headers))
        # A choice leaves the outbox only when its correction is read back from the topic.
        if await self._publisher.publish(outgoing):
            raise PaidanError(
                f"{stream.corrections_topic} refuses a correction. Raise its max.message.bytes."
            )


def _field(partition: TopicPartition) -> str:
    return f"{partition.topic}:{partition.partition}"
