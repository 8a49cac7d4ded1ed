"""The sidecar: a Faust app that stores what the workers decide and people correct, and serves the console."""

import asyncio
import gc
import logging
import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import faust
from aiokafka import ConsumerRecord
from faust.web.base import BlueprintManager
from prometheus_client import Counter, generate_latest
from redis import RedisError

from models.store.folder import ModelFolder
from schemas.config import Config
from schemas.errors import PaidanError
from schemas.translatable import Translatable, translatable
from training.upgrading import upgrade_folder
from worker.console.request import ConsoleApp
from worker.console.stream_state import StreamState
from worker.console.urls import mount
from worker.kafka.clients import deadline, open_admin
from worker.kafka.topics import partitions_of
from worker.process.logs import start_logging
from worker.sidecar.collecting import Collector, first_decisions
from worker.sidecar.maintenance import REGISTRY, Maintenance
from worker.sidecar.reader import Reader
from worker.state.redis import connect_redis, open_redis, redis_failure
from worker.state.upgrading import Upgrade

log = logging.getLogger(__name__)

RETRY_SECONDS, DESK_SECONDS = 2, 1
STOP_SECONDS = 6  # time to commit the batch in hand, and within the ten that Docker allows
COLLECTING = translatable("collecting", "collecting")
MEASURING = translatable("measuring_lag", "measuring lag")
READ = Counter("paidan_sidecar_records", "Records read from department and review topics", registry=REGISTRY)


class _App(faust.App):  # type: ignore[misc]
    logger = logging.getLogger("faust")

    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc]
        enable_kafka = False  # the Reader has a consumer of its own

    async def on_first_start(self) -> None:
        """It has no tables, so it needs no folder for them."""

    async def on_stop(self) -> None:
        asyncio.get_running_loop().call_later(STOP_SECONDS, _stop_waiting)
        await super().on_stop()


def _stop_waiting() -> None:
    """aiohttp gives a request a minute, and aiokafka can swallow a cancellation. Jobs can be repeated."""
    log.warning("stopped without waiting any longer")
    os._exit(0)


class Sidecar:
    def __init__(self, path: Path, config: Config) -> None:
        self._config = config
        client = connect_redis(config)
        live = {name: stream for name, stream in config.streams.items() if not stream.shadow}
        if not live:
            raise PaidanError(f"Every stream in {path} is a shadow, so there is nothing to learn from.")
        self._collectors = [Collector(client, config, name) for name in live]
        self._maintenances = [Maintenance(client, path, config, name) for name in live]
        self._upgrades = [Upgrade(client, config, name) for name in live]
        self._upgrading = asyncio.Lock()
        self._failing: dict[str, Translatable] = {}  # by the job's English name
        retrainers = {each.name: each.retrain for each in self._maintenances}
        self._console = ConsoleApp(client, config, retrainers, self._failing_jobs)
        departments = {topic for stream in live.values() for topic in stream.department_topics}
        self.topics = sorted(departments | {stream.review_topic for stream in live.values()})
        self._reader = Reader(config, self.topics)

    def app(self) -> Any:
        settings, reader = self._config.sidecar, self._reader
        app = _App("paidan", web_bind=settings.host, web_host=settings.host, web_port=settings.port)
        app.web.blueprints = BlueprintManager([])  # Faust's own pages would need no sign-in
        mount(self._console, app.web.web_app)
        collect = partial(self._repeat, app, COLLECTING, 0, partial(reader.run, self._store))
        measure = partial(self._repeat, app, MEASURING, self._config.monitor.interval_seconds, reader.measure)

        @app.service
        class Collecting(faust.Service):  # type: ignore[misc]
            logger = _App.logger

            async def on_start(self) -> None:
                self.add_future(collect())
                self.add_future(measure())

            async def on_stop(self) -> None:
                await reader.stop()

        @app.task  # type: ignore[untyped-decorator]
        async def started() -> None:
            log.info("monitoring", extra={"host": settings.host, "port": settings.port})

        @app.timer(settings.interval_seconds)  # type: ignore[untyped-decorator]
        async def maintenance() -> None:
            for each in self._maintenances:
                job = translatable("upkeep", "upkeep of {stream}", stream=each.name)
                await self._succeeds(job, each.tick)

        for stream in self._console.streams.values():
            app.task(partial(self._keep_desks, stream))

        @app.page("/metrics")  # type: ignore[untyped-decorator]
        async def metrics(view: Any, _: Any) -> Any:
            return view.text(generate_latest(REGISTRY).decode())

        @app.page("/healthz")  # type: ignore[untyped-decorator]
        async def health(view: Any, _: Any) -> Any:
            if failing := self._failing_jobs():
                return view.text(f"failing: {', '.join(map(str, failing))}\n", status=503)
            return view.text("healthy\n")

        return app

    def _failing_jobs(self) -> list[Translatable]:
        failing = dict(self._failing)
        if self._reader.progress.stalled_seconds() > self._config.monitor.stall_seconds:
            failing[str(COLLECTING)] = COLLECTING
        return [failing[name] for name in sorted(failing)]

    async def _store(self, records: list[ConsumerRecord]) -> None:
        """Returns only once they are stored, however long Redis is down."""
        arrivals = first_decisions(records)
        for collector in self._collectors:
            while not await self._succeeds(COLLECTING, partial(collector.collect, arrivals)):  # noqa: ASYNC110
                await asyncio.sleep(RETRY_SECONDS)
        READ.inc(len(records))

    async def _keep_desks(self, stream: StreamState, app: Any) -> None:
        interval = self._config.sidecar.interval_seconds
        review_queue = translatable("review_queue", "review queue of {stream}", stream=stream.name)
        audit_labels = translatable("audit_labels", "audit labels of {stream}", stream=stream.name)
        audit_queue = translatable("audit_queue", "audit queue of {stream}", stream=stream.name)
        often = min(DESK_SECONDS, interval)
        try:
            async with asyncio.TaskGroup() as jobs:
                jobs.create_task(self._repeat(app, review_queue, often, stream.review_feed.tick))
                jobs.create_task(self._repeat(app, audit_labels, often, stream.audit_feed.send))
                jobs.create_task(self._repeat(app, audit_queue, interval, stream.audit_feed.follow))
        finally:
            await stream.review_feed.close()

    async def _repeat(
        self, app: Any, job: Translatable, seconds: float, work: Callable[[], Awaitable[None]]
    ) -> None:
        """Not a Faust timer, which would log every round that takes longer than its interval."""
        while not app.should_stop:  # aiokafka can swallow a cancellation
            succeeded = await self._succeeds(job, work)
            await asyncio.sleep(seconds if succeeded else RETRY_SECONDS)

    async def _upgrade(self) -> None:
        """No job may run before it, and Redis may have been down at the start."""
        async with self._upgrading:
            while self._upgrades:
                await self._upgrades[0].run()
                del self._upgrades[0]

    async def _succeeds(self, job: Translatable, work: Callable[[], Awaitable[None]]) -> bool:
        """An exception in a Faust timer would end the process. Each outage is logged once."""
        name = str(job)
        try:
            await self._upgrade()
            await work()
        except Exception as error:
            if name not in self._failing:
                known = redis_failure(self._config, error) if isinstance(error, RedisError) else error
                reason = str(known) if isinstance(known, PaidanError) else None
                log.error("failing", extra={"job": name, "reason": reason}, exc_info=reason is None)
            self._failing[name] = job
            return False
        if self._failing.pop(name, None):
            log.info("recovered", extra={"job": name})
        return True


async def _check_start(config: Config, topics: list[str]) -> None:
    """Faust's own errors for these do not say what to do."""
    host, port = config.sidecar.host, config.sidecar.port
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except OSError as error:
        raise PaidanError(
            f"Cannot listen on {host}:{port}: {error.strerror}. "
            "Give each sidecar on a machine its own PAIDAN_SIDECAR__PORT."
        ) from None
    async with open_admin(config.kafka) as admin, deadline(config.kafka, "checking the topics"):
        await partitions_of(admin, topics)


async def _upgrade_before_serving(config: Config) -> None:
    """So that no page shows what is half upgraded. If a server is down, the jobs try again and say so."""
    for name, stream in config.streams.items():
        if not stream.shadow:
            upgrade_folder(ModelFolder(stream.model))
            with suppress(PaidanError):
                async with open_redis(config) as client:
                    await Upgrade(client, config, name).run()


def run_sidecar(path: Path, config: Config) -> None:
    start_logging()
    sidecar = Sidecar(path, config)
    asyncio.run(_check_start(config, sidecar.topics))
    asyncio.run(_upgrade_before_serving(config))
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    worker = faust.Worker(
        sidecar.app(), loop=loop, quiet=True, override_logging=False, redirect_stdouts=False
    )
    worker.spinner = None
    gc.freeze()  # or each full collection would walk all that was imported, and hold up a page
    worker.execute_from_commandline()
