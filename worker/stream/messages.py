"""The worker's loop on an input topic."""

import asyncio
import threading
from concurrent.futures import Executor
from queue import SimpleQueue

from aiokafka import ConsumerRecord

from schemas.config import Config
from schemas.records import StatusRecord
from worker.kafka.clients import deadline, open_admin
from worker.kafka.lag import CommitNote, read_commits
from worker.kafka.member import Member
from worker.kafka.topics import partitions_of
from worker.stream import metrics
from worker.stream.batch import BatchWork
from worker.stream.deciding import Decider
from worker.stream.deliveries import Delivery, status_of
from worker.stream.loop import Loop
from worker.stream.remade import InputTopic, read_input_topic


class StreamLoop(Loop):
    def __init__(self, config: Config, name: str, decider: Decider, model_thread: Executor) -> None:
        super().__init__(config, name, config.streams[name].topic, config.group(name))
        self._work, self._model_thread = BatchWork(decider), model_thread
        self._offers: SimpleQueue[tuple[BatchWork, threading.Event]] = SimpleQueue()
        self._input = InputTopic()

    def swap(self, decider: Decider) -> None:
        """For another thread to call. It returns once the loop has changed over."""
        done = threading.Event()
        self._offers.put((BatchWork(decider), done))
        done.wait()

    async def _prepare(self, member: Member) -> None:
        self._work.start_small()  # a batch that outlasted its transaction would do so again
        self._input = await read_input_topic(self._config, self.name, member.topic_id)
        kafka = self._config.kafka
        async with open_admin(kafka) as admin, deadline(kafka, "reading the commits"):
            commits = await read_commits(admin, self.group, await partitions_of(admin, [self.topic]))
        for note in map(CommitNote.of, commits.values()):
            if note.version == self._work.version:  # or each restart would dead-letter some more
                self._work.errors.resume(note.error_debt)

    async def _next_batch(self) -> int:
        if not self._offers.empty():
            # Without transactions, a batch that two versions both published could reach two departments.
            await self._in_flight.emptied()
            self._work, done = self._offers.get()
            done.set()
        return self._work.size

    def _decide(self, records: list[ConsumerRecord]) -> asyncio.Future[list[Delivery]]:
        records = self._input.marked(records)
        return asyncio.wrap_future(self._model_thread.submit(self._work.deliveries, records))

    def _statuses(self, delivered: list[Delivery]) -> list[StatusRecord]:
        return [status_of(each, self.name) for each in delivered if not each.is_copy]

    def _count(self, delivered: list[Delivery]) -> None:
        metrics.count_outcomes(self.name, delivered)

    def _commit_note(self) -> str:
        return str(CommitNote(self._work.version, self._work.errors.debt))
