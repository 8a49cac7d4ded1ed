"""One stay in a consumer group: fetching from a topic, and committing what was made of it.

Nothing is repaired in place. After `Interrupted`, its user opens another, which starts at the last commit.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Protocol

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from schemas.config import Kafka
from schemas.errors import PaidanError
from worker.kafka.clients import METADATA_SECONDS, Offsets, deadline, open_group_member, retried
from worker.kafka.errors import WITHOUT_TRANSACTIONS, Interrupted, refusal
from worker.kafka.patches import groups
from worker.kafka.patches.batches import CorruptBatch
from worker.kafka.publisher import Publisher
from worker.kafka.transactions import Transactions

log = logging.getLogger(__name__)


class Owner(Protocol):
    topic: str
    group: str
    assignor: type  # how the group shares the partitions out
    transactional_id: str
    pass_corrupt: tuple[str, ...]  # the places of corrupt batches that are to be handed over

    async def revoked(self) -> None:
        """Returns once all that was fetched is committed."""

    def assigned(self, partitions: list[TopicPartition]) -> None: ...


@asynccontextmanager
async def open_member(kafka: Kafka, owner: Owner) -> AsyncIterator["Member"]:
    publisher = Transactions(kafka, owner.transactional_id) if kafka.transactions else Publisher(kafka)
    options = {"keep_corrupt": True, "partition_assignment_strategy": [owner.assignor]}
    async with publisher, open_group_member(kafka, owner.group, **options) as consumer:
        member = Member(kafka, owner, consumer, publisher)
        try:
            await member.join()
            yield member
        finally:
            member.leave()


class Member(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, kafka: Kafka, owner: Owner, consumer: AIOKafkaConsumer, publisher: Publisher) -> None:
        self.publisher = publisher
        self._kafka, self._owner, self._consumer = kafka, owner, consumer
        self._topic = owner.topic
        self._partitions: list[TopicPartition] = []
        self._taken: dict[TopicPartition, int] = {}
        self._stopped_at: dict[TopicPartition, int] = {}  # by a corrupt batch
        self._rebalancing, self._leaving = True, False
        self._adding_offsets: asyncio.Task[None] | None = None

    async def join(self) -> None:
        async with deadline(self._kafka, f"joining the group {self._owner.group}"):
            self.topic_id = await self.id_of(self._topic)
            if self._kafka.transactions:
                await self._wait_for_open_commits()
        self._consumer.subscribe([self._topic], listener=self)

    async def _wait_for_open_commits(self) -> None:
        try:
            await retried(lambda: groups.wait_for_open_commits(self._consumer))
        except NotImplementedError:
            problem = "Transactions need Kafka 2.5 or later. Upgrade the brokers."
            raise PaidanError(f"{problem} {WITHOUT_TRANSACTIONS}") from None

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        """aiokafka hands out no records meanwhile, so the next owner starts where this one has committed."""
        self._partitions, self._taken, self._rebalancing = [], {}, True
        if not self._leaving:
            await self._owner.revoked()

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._partitions, self._rebalancing = sorted(assigned), False
        # Noted now: once it is put out, aiokafka has an empty one, whose commits Kafka would not check.
        self._membership = groups.membership(self._consumer)
        if not self._leaving:
            self._owner.assigned(self._partitions)

    async def fetch(self, most: int) -> tuple[list[ConsumerRecord], Offsets]:
        """Records, and the offsets to commit with them. Once it has records, it lets no other task run."""
        try:
            fetched = await self._consumer.getmany(timeout_ms=500, max_records=most)
        except KafkaError as error:
            raise refusal(error, f"reading {self._topic}") from None
        for partition, records in fetched.items():
            if isinstance(records[-1], CorruptBatch) and records[-1].place not in self._owner.pass_corrupt:
                self._stop_at(partition, records.pop())
        offsets = self._moved_positions()
        self._taken |= offsets
        return [record for records in fetched.values() for record in records], offsets

    def _stop_at(self, partition: TopicPartition, corrupt: CorruptBatch) -> None:
        """Another replica may hold it whole, so it is not given up unless the operator says so."""
        self._consumer.seek(partition, corrupt.unread.start)
        self._consumer.pause(partition)
        if self._stopped_at.get(partition) != corrupt.unread.start:
            self._stopped_at[partition] = corrupt.unread.start
            fix = f'Elect another replica as leader, or give it up with pass_corrupt = ["{corrupt.place}"].'
            log.error("a corrupt batch stops its partition", extra={"place": corrupt.place, "fix": fix})

    def _moved_positions(self) -> Offsets:
        """Positions also pass transaction markers and aborted records, which would look like lag for ever."""
        positions = {partition: groups.position(self._consumer, partition) for partition in self._partitions}
        return {each: at for each, at in positions.items() if at not in (None, self._taken.get(each))}

    def next_in_line(self) -> list[TopicPartition]:
        stopped = {each for each, offset in self._stopped_at.items() if offset == self._taken.get(each)}
        return [each for each in groups.fetched_partitions(self._consumer) if each not in stopped]

    async def begin(self, offsets: Offsets, note: str) -> None:
        """`commit` will commit those offsets. With transactions, nothing is visible until then."""
        self._commits = {partition: (offset, note) for partition, offset in offsets.items()}
        if isinstance(self.publisher, Transactions):
            async with deadline(self._kafka, "beginning a transaction"):
                await self.publisher.begin()
            self._adding_offsets = asyncio.create_task(self._add_offsets(self.publisher))

    async def _add_offsets(self, transaction: Transactions) -> None:
        """It takes three round trips, which pass while the records are being published."""
        await transaction.add_offsets(self._commits, self._owner.group, self._membership)
        await self._check_topic()  # if it is deleted after this, Kafka drops those offsets itself

    async def commit(self) -> None:
        async with deadline(self._kafka, "committing"):
            if isinstance(self.publisher, Transactions) and self._adding_offsets:
                await self._adding_offsets
                await self.publisher.commit()
            else:
                await self._check_topic()
                await self._consumer.commit(self._commits)

    def leave(self) -> None:
        """From now on its owner hears nothing of it, however long aiokafka takes to close."""
        self._leaving = True
        if self._adding_offsets:
            self._adding_offsets.cancel()  # if it has failed, this also keeps asyncio from logging that

    async def keep_checking(self) -> None:
        """Notices a new topic even if it brings no records, and tries corrupt batches again."""
        while not self._leaving:
            await asyncio.sleep(METADATA_SECONDS)
            if not self._rebalancing:  # or the question would queue behind the request to join
                async with deadline(self._kafka, f"checking {self._topic}"):
                    await self._check_topic()
            self._consumer.resume(*self._consumer.paused())

    async def _check_topic(self) -> None:
        """aiokafka fetches by name, and would go on in a new topic from its place in the old one."""
        if await self._id_if_any(self._topic) != self.topic_id:
            raise Interrupted(f"{self._topic} was deleted. Its successor is read from the start.")

    async def id_of(self, topic: str) -> str:
        if (id := await self._id_if_any(topic)) is None:
            raise Interrupted(f"{topic} is gone. Create it with `paidan init --create-topics`.")
        return id

    async def _id_if_any(self, topic: str) -> str | None:
        return await retried(lambda: groups.topic_id(self._consumer, topic))
