"""One stream's loop: fetch, decide, publish, and only then commit."""

import asyncio
import logging
import threading
import time
from collections import Counter
from concurrent.futures import Executor
from itertools import takewhile
from queue import SimpleQueue
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError, KafkaError

from schemas.config import Config
from schemas.errors import PaidanError
from schemas.records import StatusRecord, encode
from worker.kafka.clients import Offsets, deadline, open_group_member, refusal
from worker.kafka.publisher import Outgoing, Publisher
from worker.stream import metrics
from worker.stream.batch import BatchWork
from worker.stream.deciding import Decider
from worker.stream.deliveries import Delivery, instead_of, status_of

log = logging.getLogger(__name__)

BATCHES_IN_FLIGHT = 3  # one with the model, one being published, and one between them


class Batch(NamedTuple):
    deciding: asyncio.Future[list[Delivery]]
    offsets: Offsets

    def succeeded(self) -> bool:
        return self.deciding.done() and not self.deciding.exception()


class Loop(ConsumerRebalanceListener):  # type: ignore[misc]
    """What messages and corrections share. A subclass turns a batch into deliveries."""

    assigned_event = "assigned"

    def __init__(self, config: Config, name: str, topic: str, group: str) -> None:
        self.name, self.stream, self.topic, self.group = name, config.streams[name], topic, group
        self.title = name  # in metrics and health checks
        self.partitions: list[TopicPartition] = []
        self.joining_since: float | None = time.monotonic()
        self.last_progress = time.monotonic()
        self._config = config
        self._in_flight: asyncio.Queue[Batch] = asyncio.Queue()
        self._room = asyncio.Semaphore(BATCHES_IN_FLIGHT)
        self._taken: dict[TopicPartition, int] = {}

    async def _next_batch(self) -> int:
        """Called when no batch is being decided. Returns the most records to fetch."""
        raise NotImplementedError

    def _decide(self, records: list[ConsumerRecord]) -> asyncio.Future[list[Delivery]]:
        raise NotImplementedError

    def _account(self, delivered: list[Delivery]) -> list[StatusRecord]:
        """Counts what was published, and returns what the portal is to be told."""
        raise NotImplementedError

    def _commit_note(self) -> str:
        return ""

    async def run(self, stop: asyncio.Event) -> None:
        kafka = self._config.kafka
        member = open_group_member(kafka, self.group)
        async with Publisher(kafka) as publisher, member as consumer, asyncio.TaskGroup() as tasks:
            consumer.subscribe([self.topic], listener=self)
            fetching = tasks.create_task(self._fetch(consumer))
            delivering = tasks.create_task(self._deliver(consumer, publisher))
            await stop.wait()
            fetching.cancel()  # safe only because a commit names its offsets, and nothing is fetched after
            await self._in_flight.join()
            delivering.cancel()

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        """aiokafka hands out no records meanwhile, so the next owner starts where this one has committed."""
        self.joining_since = self.joining_since or time.monotonic()
        self._taken = {}
        await self._in_flight.join()

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self.partitions, self.joining_since = sorted(assigned), None
        numbers = [each.partition for each in self.partitions]
        log.info(self.assigned_event, extra={"stream": self.name, "partitions": numbers})

    async def _fetch(self, consumer: AIOKafkaConsumer) -> None:
        """A batch is whatever arrived while the model was busy, so an idle worker never waits to fill one."""
        while True:
            await self._room.acquire()
            size = await self._next_batch()
            try:
                fetched = await consumer.getmany(timeout_ms=500, max_records=size)
            except KafkaError as error:
                raise refusal(error, f"reading {self.topic}") from None
            # Nothing may be awaited between fetching records and queueing them, or a revoke could miss them.
            offsets = {partition: records[-1].offset + 1 for partition, records in fetched.items()}
            offsets = offsets or await self._past_gaps(consumer)
            if not offsets:
                self._room.release()
                continue
            self._taken |= offsets
            records = [record for some in fetched.values() for record in some]
            deciding = self._decide(records)
            self._in_flight.put_nowait(Batch(deciding, offsets))
            await asyncio.wait([deciding])

    async def _past_gaps(self, consumer: AIOKafkaConsumer) -> dict[TopicPartition, int]:
        """Transaction markers and aborted records take up offsets, and would look like lag for ever."""
        moved = {}
        for partition in [] if self.joining_since else self.partitions:
            try:
                async with asyncio.timeout(0):  # a position that is known comes back without waiting
                    position = await consumer.position(partition)
            except TimeoutError:
                return {}
            if position != self._taken.get(partition):
                moved[partition] = position
        return moved

    async def _deliver(self, consumer: AIOKafkaConsumer, publisher: Publisher) -> None:
        """Batches that were decided meanwhile go out together: few records cost Kafka as much as many."""
        limit = self._config.worker.model_deadline_seconds
        waiting: list[Batch] = []
        while True:
            waiting = waiting or [await self._in_flight.get()]
            await asyncio.wait([waiting[0].deciding], timeout=limit)
            if not waiting[0].deciding.done():
                raise PaidanError(
                    f"The model of stream {self.name} gave no answer within {limit:g} s. "
                    "Check its device, or lower worker.max_batch."
                )
            waiting += [self._in_flight.get_nowait() for _ in range(self._in_flight.qsize())]
            # One that failed raises only when it is first, so that all before it are committed.
            ready = [waiting[0], *takewhile(Batch.succeeded, waiting[1:])]
            del waiting[: len(ready)]
            await self._finish(consumer, publisher, ready)

    async def _finish(self, consumer: AIOKafkaConsumer, publisher: Publisher, batches: list[Batch]) -> None:
        deliveries: list[Delivery] = []
        offsets: dict[TopicPartition, int] = {}
        for batch in batches:
            deliveries += batch.deciding.result()
            offsets |= batch.offsets
        with metrics.STAGE_SECONDS.labels(self.title, "publish").time():
            await self._publish(publisher, deliveries)
        with metrics.STAGE_SECONDS.labels(self.title, "commit").time():
            await self._commit(consumer, offsets)
        for _ in batches:
            self._in_flight.task_done()
            self._room.release()

    async def _publish(self, publisher: Publisher, deliveries: list[Delivery]) -> None:
        delivered = []
        while deliveries:
            too_large = await publisher.publish(deliveries)
            refused = set(map(id, too_large))
            delivered += [each for each in deliveries if id(each) not in refused] if refused else deliveries
            deliveries = [instead_of(each, self.stream) for each in too_large]
        statuses = self._account(delivered)
        if topic := self.stream.status_topic:  # last, so that it never tells of a delivery that then fails
            notices = [Outgoing(topic, status.id.encode(), encode(status)) for status in statuses]
            if await publisher.publish(notices):
                raise PaidanError(f"{topic} refuses a status record. Raise its max.message.bytes.")
        if causes := Counter(each.cause for each in delivered if each.cause):
            log.warning("dead letters", extra={"stream": self.name, "causes": causes})

    async def _commit(self, consumer: AIOKafkaConsumer, offsets: Offsets) -> None:
        versioned = {partition: (offset, self._commit_note()) for partition, offset in offsets.items()}
        async with deadline(self._config.kafka, "committing"):
            try:
                await consumer.commit(versioned)  # `paidan status` reads the version from here
            except CommitFailedError:
                log.warning("put out of the group, so a batch will be repeated", extra={"stream": self.name})
            else:
                self.last_progress = time.monotonic()


class StreamLoop(Loop):
    def __init__(self, config: Config, name: str, decider: Decider, model_thread: Executor) -> None:
        super().__init__(config, name, config.streams[name].topic, config.group(name))
        self._work, self._model_thread = BatchWork(decider), model_thread
        self._offers: SimpleQueue[tuple[BatchWork, threading.Event]] = SimpleQueue()

    def swap(self, decider: Decider) -> None:
        """For another thread to call. It returns once the loop has changed over."""
        done = threading.Event()
        self._offers.put((BatchWork(decider), done))
        done.wait()

    async def _next_batch(self) -> int:
        if not self._offers.empty():
            # A batch that one version published and the next one repeated could reach two departments.
            await self._in_flight.join()
            self._work, done = self._offers.get()
            done.set()
        return self._work.size

    def _decide(self, records: list[ConsumerRecord]) -> asyncio.Future[list[Delivery]]:
        return asyncio.wrap_future(self._model_thread.submit(self._work.deliveries, records))

    def _account(self, delivered: list[Delivery]) -> list[StatusRecord]:
        messages = [each for each in delivered if not (each.routed and each.routed.copy)]
        metrics.count_outcomes(self.name, messages)
        return [status_of(each, self.name) for each in messages] if self.stream.status_topic else []

    def _commit_note(self) -> str:
        return self._work.version
