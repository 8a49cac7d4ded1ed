"""Several workers in one group, run as one: one port, one signal to stop them, one exit status."""

import asyncio
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from schemas.config import Config
from schemas.errors import PaidanError
from worker.process.lifecycle import EXIT_SECONDS, run_streams, run_until_signalled
from worker.process.logs import start_logging
from worker.process.monitor import Health, combined, monitoring_endpoints

log = logging.getLogger(__name__)

ANSWER_SECONDS = 4  # within the five that the container's health check allows


def supervise(config: Config, count: int) -> None:
    # Nothing is ever sent on it. It closes when the supervisor wants its children to stop, or is killed.
    lifeline, writer = multiprocessing.Pipe(duplex=False)
    shares = [config.worker.threads or share for share in share_cores(cpu_count(), count)]
    with writer:
        # Forked before there is an event loop, a thread or a CUDA context, none of which survives a fork.
        children = [Child(number, config, threads, lifeline, writer) for number, threads in enumerate(shares)]
        start_logging()
        run_until_signalled(partial(_supervise, config, children, writer))


def share_cores(cores: int, processes: int) -> list[int]:
    each, spare = divmod(cores, processes)
    return [max(1, each + 1 if number < spare else each) for number in range(processes)]


class Child:
    def __init__(self, number: int, config: Config, threads: int, lifeline: Connection, writer: Connection):
        self.name = f"process {number}"
        self._questions, answers = multiprocessing.Pipe()
        self._failure_reason, failure = multiprocessing.Pipe(duplex=False)
        self._asker = futures.ThreadPoolExecutor(1)
        self._asked: futures.Future[Health] | None = None

        def work() -> None:
            writer.close()
            start_logging(process=number)
            try:
                run_until_signalled(partial(_run_child, _with_threads(config, threads), lifeline, answers))
            except PaidanError as error:
                failure.send(str(error))
                sys.exit(1)

        self.process = multiprocessing.get_context("fork").Process(target=work)
        self.process.start()
        answers.close()
        failure.close()

    def ask(self) -> futures.Future[Health]:
        """A frozen child is asked only once, so that questions do not pile up."""

        def exchange() -> Health:
            self._questions.send(None)
            return self._questions.recv()

        if self._asked is None or self._asked.done():
            self._asked = self._asker.submit(exchange)
        return self._asked

    def failure(self) -> str | None:
        """Waits for it to end."""
        self.process.join()
        with suppress(EOFError):
            return self._failure_reason.recv()
        if not (status := self.process.exitcode):
            return None
        how = f"exited with status {status}" if status > 0 else f"was ended by {signal.Signals(-status).name}"
        return f"Worker {self.name} {how}. What it had not committed waits in Kafka."


async def _supervise(
    config: Config, children: Sequence[Child], writer: Connection, stop: asyncio.Event
) -> None:
    """When one child ends, all do. Whatever restarts a worker then restarts them, and its alerts hold."""
    for number, child in enumerate(children):
        log.info("started", extra={"child": number, "pid": child.process.pid})
    ended: list[Child] = []

    async def follow(child: Child) -> None:
        await _closed(child.process.sentinel)
        ended.append(child)
        stop.set()

    async def stop_children() -> None:
        writer.close()
        await asyncio.wait(following, timeout=config.worker.shutdown_seconds + EXIT_SECONDS)
        for child in children:
            if child not in ended:
                child.process.kill()
        await asyncio.wait(following)

    following = [asyncio.create_task(follow(child)) for child in children]
    try:
        with monitoring_endpoints(config.monitor, partial(_health_of_all, children)):
            await stop.wait()
            await stop_children()  # while the port still answers
    finally:
        await stop_children()
    if failures := [failure for child in ended if (failure := child.failure())]:
        raise PaidanError(failures[0])


def _health_of_all(children: Sequence[Child]) -> Health:
    asked = [child.ask() for child in children]
    futures.wait(asked, ANSWER_SECONDS)
    healths = []
    for child, answer in zip(children, asked, strict=True):
        answered = answer.done() and not answer.exception()
        healths.append(answer.result() if answered else Health(False, stalled=[child.name], families=[]))
    return combined(healths)


def _with_threads(config: Config, threads: int) -> Config:
    threadpool_limits(threads)
    for pool in ("OMP_NUM_THREADS", "RAYON_NUM_THREADS"):  # for torch and tokenizers, which load later
        os.environ.setdefault(pool, str(threads))
    return config.model_copy(update={"worker": config.worker.model_copy(update={"threads": threads})})


async def _run_child(config: Config, lifeline: Connection, answers: Connection, stop: asyncio.Event) -> None:
    @contextmanager
    def answering(health: Callable[[], Health]) -> Iterator[None]:
        def answer() -> None:
            with suppress(EOFError, OSError):
                while True:
                    answers.recv()
                    answers.send(health())

        threading.Thread(target=answer, daemon=True).start()
        yield

    released = asyncio.create_task(_closed(lifeline.fileno()))
    released.add_done_callback(lambda _: stop.set())
    await run_streams(config, stop, answering)


async def _closed(descriptor: int) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(descriptor)
