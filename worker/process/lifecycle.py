"""The worker process: start-up, a loop for each stream, and shutdown."""

import asyncio
import atexit
import faulthandler
import gc
import logging
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial

from schemas.config import Config
from schemas.errors import PaidanError
from worker.kafka.topics import check_topics
from worker.process.logs import start_logging
from worker.process.monitor import Health, check_expiry, health_of, monitoring_endpoints, watch
from worker.stream.corrections.loop import CorrectionLoop
from worker.stream.handover import take_over
from worker.stream.loop import Loop
from worker.stream.messages import StreamLoop
from worker.stream.reloading import ModelReloader

log = logging.getLogger(__name__)

EXIT_SECONDS = 10

Monitoring = Callable[[Callable[[], Health]], AbstractContextManager[None]]


def tune_interpreter() -> None:
    sys.setswitchinterval(0.001)  # after a socket call, the event loop waits this long for the model's thread
    gc.set_threshold(20_000)  # above what the batches in flight hold, which reference counts free
    # glibc keeps freed memory for reuse up to twice the largest block that it has seen freed (mallopt(3)).
    # Without this it returns each batch's buffers to the kernel, and faults them in again for the next.
    bytes(16 * 2**20)


def freeze_what_is_loaded() -> None:
    gc.freeze()  # or every full collection would walk all that was imported
    atexit.register(gc.unfreeze)  # torch's extensions report what is still frozen as leaks


def run_worker(config: Config) -> None:
    start_logging()
    run_until_signalled(partial(run_streams, config))


def run_until_signalled(main: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    """SIGTERM and Ctrl-C set the event that `main` is given."""
    tune_interpreter()

    async def until_signalled() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        try:
            await main(stop)
        except PaidanError as error:
            log.error("failed", extra={"reason": str(error)})
            raise
        except Exception as error:
            log.exception("failed")
            raise PaidanError(f"Unexpected {type(error).__name__}; the log says where.") from None
        finally:
            # A model stuck in native code would keep the process alive, and nothing would restart it.
            faulthandler.dump_traceback_later(EXIT_SECONDS, exit=True)
        log.info("stopped")

    asyncio.run(until_signalled())


async def run_streams(config: Config, stop: asyncio.Event, monitoring: Monitoring | None = None) -> None:
    """Returns once `stop` is set and all that was taken is committed."""
    monitoring = monitoring or partial(monitoring_endpoints, config.monitor)
    with unwrapped():
        async with asyncio.TaskGroup() as tasks:
            running = tasks.create_task(_run_loops(config, stop, monitoring))
            await stop.wait()
            log.info("stopping")
            await asyncio.wait([running], timeout=config.worker.shutdown_seconds)
            if not running.done():
                raise PaidanError(
                    f"Could not finish within {config.worker.shutdown_seconds:g} s of being told to stop: "
                    "Kafka or the model is not answering. What was not committed will be read again."
                )


@contextmanager
def unwrapped() -> Iterator[None]:
    """Raises a task group's first error itself. The rest followed from it."""
    try:
        yield
    except ExceptionGroup as group:
        error: Exception = group
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise error from None


async def _run_loops(config: Config, stop: asyncio.Event, monitoring: Monitoring) -> None:
    loops: list[Loop] = []
    # Streams take turns on one thread, a bounded batch each, so a busy one cannot starve another.
    model_thread = ThreadPoolExecutor(1, "model")
    with monitoring(partial(health_of, loops, config.monitor)), ExitStack() as followers:
        await check_topics(config)
        # Models load before the group is joined, so that a slow load holds up no partition.
        reloaders = {name: ModelReloader(config, name) for name in config.streams}
        deciders = {
            name: await asyncio.wrap_future(model_thread.submit(reloaders[name].first)) for name in reloaders
        }
        await take_over(config)
        await check_expiry(config)
        freeze_what_is_loaded()
        for name, stream in config.streams.items():
            # Popped, so that nothing here keeps a version in memory once it is swapped out.
            routing = StreamLoop(config, name, deciders.pop(name), model_thread)
            followers.enter_context(reloaders[name].following(routing.swap))
            loops += [routing] if stream.shadow else [routing, CorrectionLoop(config, name)]
        async with asyncio.TaskGroup() as tasks:
            watchers = [tasks.create_task(watch(config, loop, stop)) for loop in loops]
            for loop in loops:
                tasks.create_task(loop.run(stop))
            await stop.wait()
            for watcher in watchers:
                watcher.cancel()
