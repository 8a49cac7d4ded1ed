"""A stream's queue for the model. A batch is whatever arrived while the model was busy."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Executor

import msgspec

from schemas.config import Config
from schemas.errors import PaidanError
from schemas.inputs import Input
from schemas.records import BadRecord, encode
from worker.api.refusals import Refusal
from worker.stream import metrics
from worker.stream.deciding import FIRST_BATCH, Arrival, Decider, next_size
from worker.stream.reloading import ModelReloader

log = logging.getLogger(__name__)

DECAY = 0.9  # the weight that earlier batches keep in the model's speed

Answer = bytes | BadRecord  # a routed record's JSON, or why there is none


class Job(msgspec.Struct, eq=False):
    inputs: Sequence[Input]
    answers: asyncio.Future[list[Answer]]
    queued_at: float


class Batcher:
    def __init__(self, config: Config, name: str, model_thread: Executor) -> None:
        self.name, self.stream = name, config.streams[name]
        self.waiting = 0  # messages
        self._config, self._model_thread = config, model_thread
        self._decider: Decider
        self._broken = False
        self._jobs: deque[Job] = deque()
        self._arrived = asyncio.Event()
        self._size = min(FIRST_BATCH, config.worker.max_batch)
        self._busy_since: float | None = None
        self._recent_seconds = self._recent_messages = 0.0

    @property
    def healthy(self) -> bool:
        busy_for = time.monotonic() - self._busy_since if self._busy_since else 0
        return not self._broken and busy_for <= self._config.monitor.stall_seconds

    async def load(self, reloader: ModelReloader) -> None:
        self._decider = await asyncio.wrap_future(self._model_thread.submit(reloader.first))

    def swap(self, decider: Decider) -> None:
        """For another thread to call. It returns once the old version's last batch has ended."""

        def change_over() -> None:
            self._decider, self._broken = decider, False

        self._model_thread.submit(change_over).result()

    def check_room(self) -> None:
        """Refuses a request that would wait too long. One that would be next is always let in."""
        if not self._jobs:
            return
        settings = self._config.serve
        expected = self.waiting * self._recent_seconds / max(1, self._recent_messages)
        wait = max(expected, time.monotonic() - self._jobs[0].queued_at)
        if wait > settings.max_wait_seconds or self.waiting >= settings.max_waiting:
            detail = f"{self.waiting:,} messages are already waiting for the model"
            raise Refusal("overloaded", detail, headers={"Retry-After": str(math.ceil(wait) or 1)})

    async def decide(self, inputs: Sequence[Input]) -> list[Answer]:
        """A long array queues for one batch at a time, so that single messages get their turn."""
        answers: list[Answer] = []
        while some := inputs[len(answers) : len(answers) + self._size]:
            job = Job(some, asyncio.get_running_loop().create_future(), time.monotonic())
            self._jobs.append(job)
            self.waiting += len(some)
            self._arrived.set()
            try:
                answers += await job.answers
            except asyncio.CancelledError:  # the client has gone
                if job in self._jobs:
                    self._jobs.remove(job)
                    self.waiting -= len(some)
                raise
        return answers

    async def run(self) -> None:
        """Call `load` first. It raises if the model hangs, since only a restart frees its thread."""
        while True:
            await self._arrived.wait()
            jobs = self._next_batch()
            inputs = [input for job in jobs for input in job.inputs]
            answers = await self._ask_model(inputs) if inputs else []
            start = 0
            for job in jobs:
                if not job.answers.cancelled():
                    if answers is None:
                        job.answers.set_exception(self._unavailable())
                    else:
                        job.answers.set_result(answers[start : start + len(job.inputs)])
                start += len(job.inputs)

    def _next_batch(self) -> list[Job]:
        jobs, count = [], 0
        while self._jobs and count < self._size:
            jobs.append(self._jobs.popleft())
            count += len(jobs[-1].inputs)
        self.waiting -= count
        if not self._jobs:
            self._arrived.clear()
        return jobs

    async def _ask_model(self, inputs: list[Input]) -> list[Answer] | None:
        settings, limit = self._config.worker, self._config.worker.model_deadline_seconds
        self._busy_since = time.monotonic()
        try:
            async with asyncio.timeout(limit):
                answers = await asyncio.wrap_future(self._model_thread.submit(self._answers, inputs))
        except TimeoutError:
            raise PaidanError(
                f"The model of stream {self.name} gave no answer within {limit:g} s. Check its device."
            ) from None
        seconds, self._busy_since = time.monotonic() - self._busy_since, None
        self._size = next_size(self._size, len(inputs), seconds, settings)
        self._recent_seconds = DECAY * self._recent_seconds + seconds
        self._recent_messages = DECAY * self._recent_messages + len(inputs)
        metrics.BATCH_SIZE.labels(self.name).observe(len(inputs))
        return answers

    def _answers(self, inputs: list[Input]) -> list[Answer] | None:
        """On the model's thread. None means that the model is broken."""
        try:
            if self._broken:
                self._decider.warm()  # as a restarted worker would, before it trusts the model again
            outcomes = self._decider.decide([Arrival(input, input.id or "") for input in inputs])
        except PaidanError as error:
            if not self._broken:
                log.error("the model is broken", extra={"stream": self.name, "reason": str(error)})
            self._broken = True
            return None
        if self._broken:
            self._broken = all(isinstance(each, BadRecord) for each in outcomes)
        # The first record is the message's own. The rest are rules' copies.
        return [each if isinstance(each, BadRecord) else encode(each[0][1]) for each in outcomes]

    def _unavailable(self) -> Refusal:
        return Refusal("unavailable", f"the model of {self.name} is broken. The server's log says why")
