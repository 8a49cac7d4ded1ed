"""The worker's loop on a corrections topic, in a group of its own so that no backlog delays it."""

import asyncio

from aiokafka import ConsumerRecord

from schemas.config import Config
from schemas.records import StatusRecord
from worker.kafka.clients import deadline, open_admin, open_consumer
from worker.kafka.lag import open_lag_reader
from worker.kafka.member import Member
from worker.kafka.patches.batches import CorruptBatch
from worker.kafka.publisher import Publisher
from worker.stream import metrics
from worker.stream.corrections.assignor import AllToOneAssignor
from worker.stream.corrections.ledger import write
from worker.stream.corrections.work import CorrectionWork
from worker.stream.deliveries import Delivery, corruption, dead_letter, status_of
from worker.stream.loop import Loop
from worker.stream.remade import InputTopic, read_input_topic

BATCH = 100  # each correction costs a look-up of its original, and one in the ledger
WAIT_MS = 5  # a look-up queues behind the last one's fetch, which waits this long at a topic's end


class CorrectionLoop(Loop):
    assigned_event = "corrections assigned"
    assignor = AllToOneAssignor

    def __init__(self, config: Config, name: str) -> None:
        super().__init__(config, name, config.streams[name].corrections_topic, config.corrections_group(name))
        self.title = f"{name}.corrections"

    async def run(self, stop: asyncio.Event) -> None:
        kafka = self._config.kafka
        # Kafka always sends the first batch whole, so a byte is enough to find one record.
        async with (
            open_admin(kafka) as admin,
            open_consumer(kafka, max_partition_fetch_bytes=1, fetch_max_wait_ms=WAIT_MS) as reader,
            open_lag_reader(kafka) as lag_reader,
        ):
            self._work = CorrectionWork(self._config, self.name, admin, reader, lag_reader)
            await self._work.open_ledger()
            await super().run(stop)

    async def _prepare(self, member: Member) -> None:
        self._member = member
        input = await read_input_topic(self._config, self.name, await self._input_id())
        self._first_input_id = input.first_id

    async def _input_id(self) -> str:
        async with deadline(self._config.kafka, f"checking {self.stream.topic}"):
            return await self._member.id_of(self.stream.topic)

    async def _input_now(self) -> InputTopic:
        """This loop does not start again when the input is made again, so it asks each time."""
        return InputTopic(await self._input_id(), self._first_input_id)

    async def _next_batch(self) -> int:
        await self._in_flight.emptied()  # a batch reads from the ledger what the last one wrote
        return BATCH

    def _decide(self, records: list[ConsumerRecord]) -> asyncio.Future[list[Delivery]]:
        return asyncio.ensure_future(self._deliveries(records))

    async def _deliveries(self, records: list[ConsumerRecord]) -> list[Delivery]:
        corrupt = [each for each in records if isinstance(each, CorruptBatch)]
        whole = [each for each in records if not isinstance(each, CorruptBatch)]
        dead = [dead_letter(self.stream, each, corruption(each)) for each in corrupt]
        return dead + await self._work.deliveries(whole, self._input_now)

    async def _publish(self, publisher: Publisher, deliveries: list[Delivery]) -> list[Delivery]:
        delivered = await super()._publish(publisher, deliveries)
        # Last, or without transactions a crash could leave a correction noted but never forwarded.
        await write(publisher, self._work.ledger_records)
        return delivered

    def _statuses(self, delivered: list[Delivery]) -> list[StatusRecord]:
        statuses = {}
        for each in delivered:
            routed, restated = each.routed, each.topic == self.topic
            if routed and not restated and (routed.closed or not routed.withdrawn):
                statuses[each.id, routed.revision] = status_of(each, self.name)
        return list(statuses.values())

    def _count(self, delivered: list[Delivery]) -> None:
        metrics.count_outcomes(self.name, [each for each in delivered if each.cause])

    def _commit_note(self) -> str:
        return self._first_input_id
