"""/metrics, /healthz and /readyz, and the watch on Kafka that feeds them."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiokafka import AIOKafkaConsumer
from aiokafka.admin import AIOKafkaAdminClient
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, Metric, generate_latest

from schemas.config import Config, Kafka, Monitor
from schemas.errors import PaidanError
from worker.kafka.clients import deadline, no_answer, open_admin
from worker.kafka.lag import Backlog, first_waiting, oldest_age, open_lag_reader, read_backlog
from worker.kafka.topics import partitions_of
from worker.stream import metrics
from worker.stream.loop import Loop

log = logging.getLogger(__name__)

ATTEMPT_SECONDS = 10


@dataclass(frozen=True)
class Health:
    ready: bool
    stalled: list[str]
    families: list[Metric]

    def collect(self) -> list[Metric]:
        """As a Prometheus registry does."""
        return self.families


def health_of(loops: Sequence[Loop], settings: Monitor) -> Health:
    """`loops` is empty until the models are warm."""
    stalled = [loop.title for loop in loops if loop.progress.stalled_seconds() > settings.stall_seconds]
    return Health(bool(loops), stalled, list(REGISTRY.collect()))


def combined(processes: Sequence[Health]) -> Health:
    """Series stay apart: a sum would fall when one process is silent, and Prometheus would see a reset."""
    families: dict[str, Metric] = {}
    for number, health in enumerate(processes):
        for family in health.families:
            whole = families.setdefault(family.name, Metric(family.name, family.documentation, family.type))
            for sample in family.samples:
                whole.samples.append(sample._replace(labels={**sample.labels, "process": str(number)}))
    stalled = dict.fromkeys(title for health in processes for title in health.stalled)
    return Health(all(health.ready for health in processes), list(stalled), list(families.values()))


@contextmanager
def monitoring_endpoints(settings: Monitor, current_health: Callable[[], Health]) -> Iterator[None]:
    """On a thread, so that it answers even when the event loop is stuck."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path, health = self.path.partition("?")[0], current_health()
            if path == "/metrics":
                self.answer(200, generate_latest(health), CONTENT_TYPE_LATEST)
            elif path == "/readyz":
                self.answer(200 if health.ready else 503, b"ready\n" if health.ready else b"warming up\n")
            elif path != "/healthz":
                self.answer(404, b"try /metrics, /healthz or /readyz\n")
            elif health.stalled:
                self.answer(503, f"no progress: {', '.join(health.stalled)}\n".encode())
            else:
                self.answer(200, b"healthy\n")

        def answer(self, code: int, body: bytes, kind: str = "text/plain; charset=utf-8") -> None:
            self.send_response(code)
            self.send_header("Content-Type", kind)
            with suppress(ConnectionError):  # whoever asked has given up
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    try:
        server = ThreadingHTTPServer((settings.host, settings.port), Handler)
    except OSError as error:
        raise PaidanError(
            f"Cannot serve metrics on {settings.host}:{settings.port}: {error.strerror}. "
            "Give each worker on a machine its own PAIDAN_MONITOR__PORT, or 0 for any free port."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        log.info("monitoring", extra={"host": settings.host, "port": server.server_port})
        try:
            yield
        finally:
            server.shutdown()


async def check_expiry(config: Config) -> None:
    """Before joining the group, whose first commit would cover the traces."""
    kafka = config.kafka
    async with open_admin(kafka) as admin, open_lag_reader(kafka) as reader, deadline(kafka, "measuring lag"):
        for name, stream in config.streams.items():
            partitions = await partitions_of(admin, [stream.topic])
            _report_expired(name, await read_backlog(admin, reader, config.group(name), partitions))


def _report_expired(name: str, backlog: Backlog) -> None:
    if backlog.expired:
        metrics.EXPIRED.labels(name).set(backlog.expired)
        log.error("Kafka deleted unread messages", extra={"stream": name, "offsets": backlog.expired})


async def watch(config: Config, loop: Loop, stop: asyncio.Event) -> None:
    """Measures lag. An idle consumer is silent about a dead broker, so this is its deadline too."""
    kafka, progress, measured_at = config.kafka, loop.progress, time.monotonic()
    # Each attempt is short, so that the next one sees a topic that has changed meanwhile.
    attempt = kafka.model_copy(update={"deadline_seconds": min(ATTEMPT_SECONDS, kafka.deadline_seconds)})
    async with open_admin(kafka) as admin, open_lag_reader(kafka) as reader:
        while not stop.is_set():
            try:
                await _measure(admin, reader, attempt, loop)
                measured_at = time.monotonic()
            except PaidanError as error:
                log.warning("lag not measured", extra={"stream": loop.title, "reason": str(error)})
                if time.monotonic() - max(measured_at, progress.latest) >= kafka.deadline_seconds:
                    raise no_answer(kafka, "measuring lag") from None
            joining_for = time.monotonic() - progress.joining_since if progress.joining_since else 0
            if joining_for > kafka.poll_seconds + kafka.deadline_seconds:
                raise PaidanError(f"Could not join the consumer group {loop.group}. Check the broker's log.")
            await asyncio.sleep(config.monitor.interval_seconds)


async def _measure(admin: AIOKafkaAdminClient, reader: AIOKafkaConsumer, kafka: Kafka, loop: Loop) -> None:
    async with deadline(kafka, "measuring lag"):
        whole = await read_backlog(admin, reader, loop.group, await partitions_of(admin, [loop.topic]))
        loop.progress.measured(whole)
        own = whole.within(loop.progress.partitions)
        waiting = await first_waiting(reader, kafka, own)
    _report_expired(loop.title, whole)
    metrics.LAG.labels(loop.title).set(own.lag)
    metrics.OLDEST.labels(loop.title).set(oldest_age(waiting))
