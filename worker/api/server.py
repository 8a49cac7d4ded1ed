"""The process of `paidan serve`: start-up, a queue for each stream, and shutdown."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from aiohttp import web

from schemas.config import Config
from schemas.errors import PaidanError
from worker.api.access import Access
from worker.api.batching import Batcher
from worker.api.endpoints import Endpoints
from worker.process.lifecycle import freeze_what_is_loaded, run_until_signalled, unwrapped
from worker.process.logs import start_logging
from worker.stream.reloading import ModelReloader

log = logging.getLogger(__name__)

BACKLOG = 2048  # connections not yet accepted; past it, a client waits a second before it tries again
CLOSE_SECONDS = 1


def run_server(config: Config) -> None:
    access = Access(config.serve)
    start_logging()
    run_until_signalled(partial(serve, config, access))


async def serve(config: Config, access: Access, stop: asyncio.Event) -> None:
    """Returns once `stop` is set and every request in hand is answered."""
    model_thread = ThreadPoolExecutor(1, "model")  # streams take turns on it, as in the worker
    batchers = [Batcher(config, name, model_thread) for name in config.streams]
    endpoints = Endpoints(config, access, batchers)
    server = web.Server(
        endpoints.handle,
        handler_cancellation=True,  # so that a client that has gone leaves the queue
        keepalive_timeout=config.serve.client_seconds,  # also the deadline for a request's headers
        auto_decompress=False,
        access_log=None,
    )
    runner = web.ServerRunner(server, shutdown_timeout=CLOSE_SECONDS)
    await runner.setup()
    try:
        site = await _listen(config, runner)
        with unwrapped():
            async with asyncio.TaskGroup() as tasks:
                deciding = tasks.create_task(_run_models(config, batchers, endpoints))
                await stop.wait()
                await site.stop()
                await _finish(config, endpoints)
                deciding.cancel()
    finally:
        await runner.cleanup()


async def _listen(config: Config, runner: web.BaseRunner) -> web.TCPSite:
    host, port = config.serve.host, config.serve.port
    site = web.TCPSite(runner, host, port, backlog=BACKLOG)
    try:
        await site.start()
    except OSError as error:
        raise PaidanError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port, or 0 for any free one."
        ) from None
    log.info("listening", extra={"host": host, "port": runner.addresses[0][1]})
    return site


async def _run_models(config: Config, batchers: list[Batcher], endpoints: Endpoints) -> None:
    """Requests that come while the models warm wait in their queue."""
    with ExitStack() as followers:
        for batcher in batchers:
            reloader = ModelReloader(config, batcher.name)
            await batcher.load(reloader)
            followers.enter_context(reloader.following(batcher.swap))
        freeze_what_is_loaded()
        endpoints.warm = True
        log.info("ready")
        async with asyncio.TaskGroup() as tasks:
            for batcher in batchers:
                tasks.create_task(batcher.run())


async def _finish(config: Config, endpoints: Endpoints) -> None:
    log.info("stopping")
    limit = config.worker.shutdown_seconds
    try:
        async with asyncio.timeout(limit):
            await endpoints.finish()
    except TimeoutError:
        raise PaidanError(
            f"Could not answer every request within {limit:g} s of being told to stop."
        ) from None
