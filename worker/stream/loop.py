"""The loop on one topic: fetch, decide, and then publish and commit in one transaction."""

import asyncio
import logging
import time
from collections import Counter
from uuid import uuid4

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor

from schemas.config import Config
from schemas.errors import PaidanError
from schemas.records import StatusRecord, encode
from worker.kafka.errors import Interrupted
from worker.kafka.member import Member, open_member
from worker.kafka.publisher import Outgoing, Publisher
from worker.stream import metrics
from worker.stream.deliveries import Delivery, instead_of
from worker.stream.in_flight import Batch, InFlight
from worker.stream.progress import Progress

log = logging.getLogger(__name__)

PAUSE_SECONDS = 0.5  # before starting again


class Loop:
    """What messages and corrections share. A subclass turns a batch into deliveries."""

    assigned_event = "assigned"
    assignor = RoundRobinPartitionAssignor

    def __init__(self, config: Config, name: str, topic: str, group: str) -> None:
        self.name, self.stream, self.topic, self.group = name, config.streams[name], topic, group
        self.title = name  # in metrics and health checks
        self.transactional_id = f"{group}.{uuid4().hex}"
        self.pass_corrupt = self.stream.pass_corrupt
        self.progress = Progress()
        self._config = config
        self._in_flight = InFlight()

    async def _prepare(self, member: Member) -> None:
        """Called at each start, before anything is fetched."""
        raise NotImplementedError

    async def _next_batch(self) -> int:
        """Called when no batch is being decided. Returns the most records to fetch."""
        raise NotImplementedError

    def _decide(self, records: list[ConsumerRecord]) -> asyncio.Future[list[Delivery]]:
        raise NotImplementedError

    def _statuses(self, delivered: list[Delivery]) -> list[StatusRecord]:
        """What the portal is to be told."""
        raise NotImplementedError

    def _count(self, delivered: list[Delivery]) -> None:
        raise NotImplementedError

    def _commit_note(self) -> str:
        raise NotImplementedError

    async def run(self, stop: asyncio.Event) -> None:
        async with asyncio.TaskGroup() as tasks:
            working = tasks.create_task(self._keep_working(stop))
            await stop.wait()
            await self._in_flight.emptied()
            working.cancel()

    async def revoked(self) -> None:
        self.progress.joining()
        await self._in_flight.emptied()

    def assigned(self, partitions: list[TopicPartition]) -> None:
        self.progress.assigned(partitions)
        numbers = [each.partition for each in partitions]
        log.info(self.assigned_event, extra={"stream": self.name, "partitions": numbers})

    async def _keep_working(self, stop: asyncio.Event) -> None:
        """One remedy for every fault that passes: drop what is uncommitted, and ask Kafka where to go on."""
        failing_since = 0.0
        while not stop.is_set():
            try:
                await self._work_as_member(stop)
            except* Interrupted as interruptions:
                if self.progress.latest > failing_since:
                    failing_since = time.monotonic()
                if time.monotonic() - failing_since > self._config.kafka.deadline_seconds:
                    raise
                facts = {"stream": self.title, "reason": str(interruptions.exceptions[0])}
                log.warning("starting again from the last commit", extra=facts)
            await asyncio.sleep(PAUSE_SECONDS)

    async def _work_as_member(self, stop: asyncio.Event) -> None:
        async with open_member(self._config.kafka, self) as member:
            await self._prepare(member)
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._fetch(member, stop))
                    tasks.create_task(self._deliver(member))
                    tasks.create_task(member.keep_checking())
            finally:
                self.progress.joining()
                await self._in_flight.abandon()

    async def _fetch(self, member: Member, stop: asyncio.Event) -> None:
        """A batch is whatever arrived while the model was busy, so an idle worker never waits to fill one."""
        while True:
            await self._in_flight.room()
            records, offsets = await member.fetch(await self._next_batch())
            if stop.is_set():
                return  # those records are not committed, so the next owner gets them
            # Nothing may be awaited between fetching records and adding them, or a revoke could miss them.
            if offsets:
                deciding = self._decide(records)
                self._in_flight.add(Batch(deciding, offsets))
                await asyncio.wait([deciding])

    async def _deliver(self, member: Member) -> None:
        limit = self._config.worker.model_deadline_seconds
        while batches := await self._in_flight.decided(limit):
            await self._commit(member, batches)
            self._in_flight.remove(len(batches))
        raise PaidanError(
            f"The model of stream {self.name} gave no answer within {limit:g} s. "
            "Check its device, or lower worker.max_batch."
        )

    async def _commit(self, member: Member, batches: list[Batch]) -> None:
        deliveries = [delivery for batch in batches for delivery in batch.deciding.result()]
        offsets = {partition: offset for batch in batches for partition, offset in batch.offsets.items()}
        with metrics.STAGE_SECONDS.labels(self.title, "publish").time():
            await member.begin(offsets, self._commit_note())
            delivered = await self._publish(member.publisher, deliveries)
            await self._publish_statuses(member.publisher, delivered)  # only now is each outcome known
        with metrics.STAGE_SECONDS.labels(self.title, "commit").time():
            await member.commit()
        # Only now, or what was aborted and done again would count twice.
        self.progress.committed(offsets, member.next_in_line())
        self._count(delivered)
        if causes := Counter(each.cause for each in delivered if each.cause):
            log.warning("dead letters", extra={"stream": self.name, "causes": causes})

    async def _publish(self, publisher: Publisher, deliveries: list[Delivery]) -> list[Delivery]:
        """Returns what was published, which for one that is too large is what replaced it."""
        delivered = []
        while deliveries:
            too_large = await publisher.publish(deliveries)
            refused = set(map(id, too_large))
            delivered += [each for each in deliveries if id(each) not in refused] if refused else deliveries
            deliveries = [instead_of(each, self.stream) for each in too_large]
        return delivered

    async def _publish_statuses(self, publisher: Publisher, delivered: list[Delivery]) -> None:
        if topic := self.stream.status_topic:
            notices = [Outgoing(topic, each.id.encode(), encode(each)) for each in self._statuses(delivered)]
            if await publisher.publish(notices):
                raise PaidanError(f"{topic} refuses a status record. Raise its max.message.bytes.")
