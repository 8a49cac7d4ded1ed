"""A throwaway paidan on a real broker, for tests and benchmarks: a config, topics, worker processes."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Self, TypeVar
from uuid import uuid4

import tomli_w
from confluent_kafka import Producer
from prometheus_client.parser import text_string_to_metric_families

from schemas.config import load_config
from scripts.audit import Audit, audit
from scripts.services import free_port
from worker.cli.init import config_table
from worker.kafka.clients import deadline, open_admin
from worker.kafka.lag import Backlog, open_lag_reader, read_backlog
from worker.kafka.topics import create_topics, partitions_of

PAIDAN = (sys.executable, "-m", "worker")
T = TypeVar("T")


def wait_for(condition: Callable[[], T], what: str, seconds: float = 120) -> T:
    limit = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > limit:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.1)
    return result


class WorkerProcess(subprocess.Popen[bytes]):
    def __init__(self, command: Sequence[str], log: Path, env: Mapping[str, str]) -> None:
        self.log = log
        with log.open("wb") as file:
            super().__init__(command, stdout=file, stderr=file, env={**os.environ, **env})

    @property
    def output(self) -> str:
        return self.log.read_text(encoding="utf-8", errors="replace")

    def events(self, name: str) -> list[dict[str, Any]]:
        lines = [json.loads(line) for line in self.output.split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if line["event"] == name]

    def wait_for_event(self, name: str, count: int = 1) -> dict[str, Any]:
        wait_for(lambda: len(self.events(name)) >= count or self.poll() is not None, f"a log line: {name}")
        if len(self.events(name)) < count:
            raise RuntimeError(f"it exited before it logged {name}:\n{self.output}")
        return self.events(name)[-1]

    def get(self, path: str) -> tuple[int, str]:
        connection = HTTPConnection("127.0.0.1", self.wait_for_event("monitoring")["port"], timeout=30)
        connection.request("GET", path)
        with connection.getresponse() as response:
            return response.status, response.read().decode()

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have those labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.send_signal(how)
        return self.wait(120)


class Deployment:
    """Its topics and group have names of their own, so that many can share a broker.

    Change `table` (the whole file) or `settings` (the stream `messages`), then call `create`.
    """

    def __init__(self, bootstrap: str, folder: Path, model: Path) -> None:
        self.bootstrap, self.folder, self.path = bootstrap, folder, folder / "paidan.toml"
        self.prefix = f"t{uuid4().hex[:8]}"
        self.table = config_table(model.resolve(), bootstrap, "messages", f"{self.prefix}.messages")
        # A busy machine must not put a worker out of its group. Shorten the session to kill one.
        self.table["kafka"] |= {"group": self.prefix, "session_seconds": 20}
        self.table["monitor"] = {"port": 0}
        self.table["worker"] = {}
        self.settings = self.table["streams"]["messages"]
        self.settings["routes"] = {
            label: f"{self.prefix}.{to}" for label, to in self.settings["routes"].items()
        }
        self.workers: list[WorkerProcess] = []
        self.sidecars: list[WorkerProcess] = []
        self.client = {"bootstrap.servers": bootstrap, "log_level": 2, "reconnect.backoff.max.ms": 500}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in (*self.workers, *self.sidecars):
            process.stop(signal.SIGKILL)

    def save(self) -> None:
        self.path.write_text(tomli_w.dumps(self.table), encoding="utf-8")
        self.config = load_config(self.path)
        self.stream = self.config.streams["messages"]

    def create(self, partitions: int = 1) -> None:
        """Saves the config and creates its topics. `partitions` is for every one of them."""
        self.save()
        asyncio.run(create_topics(self.config, partitions))

    def start_worker(
        self, program: Sequence[str] = PAIDAN, options: Sequence[str] = (), **env: str
    ) -> WorkerProcess:
        return self._start(self.workers, program, "worker", env, options)

    def start_sidecar(self, **env: str) -> WorkerProcess:
        """It needs `table["redis"]`."""
        return self._start(self.sidecars, PAIDAN, "sidecar", {"PAIDAN_SIDECAR__PORT": str(free_port())} | env)

    def _start(
        self,
        started: list[WorkerProcess],
        program: Sequence[str],
        command: str,
        env: Mapping[str, str],
        options: Sequence[str] = (),
    ) -> WorkerProcess:
        log = self.folder / f"{command}-{len(started)}.log"
        started.append(WorkerProcess([*program, command, "--config", str(self.path), *options], log, env))
        return started[-1]

    def producer(self, settings: Mapping[str, object] | None = None) -> Producer:
        usual = {"enable.idempotence": True, "message.max.bytes": 2**24, "batch.size": 500_000}
        return Producer({**self.client, **usual, **(settings or {})})

    def send(
        self,
        records: Iterable[tuple[str | None, bytes | None]],
        name: str = "messages",
        producer: Producer | None = None,
        topic: str | None = None,
        **options: Any,
    ) -> None:
        """Publishes (key, value) pairs to a stream's input, and raises unless Kafka took them all."""
        producer = self.producer() if producer is None else producer
        topic, failures = topic or self.config.streams[name].topic, []
        for key, value in records:
            producer.produce(
                topic, value, key, on_delivery=lambda error, _: error and failures.append(error), **options
            )
            while len(producer) > 50_000:
                producer.poll(0.05)
        if producer.flush(300) or failures:
            raise RuntimeError(f"Kafka did not take every record: {failures[:3]}")

    def backlog(self, name: str = "messages") -> Backlog:
        return self._backlog(self.config.group(name), [self.config.streams[name].topic])

    def _backlog(self, group: str, topics: Iterable[str]) -> Backlog:
        async def read() -> Backlog:
            kafka = self.config.kafka
            async with (
                open_admin(kafka) as admin,
                open_lag_reader(kafka) as reader,
                deadline(kafka, "waiting"),
            ):
                return await read_backlog(admin, reader, group, await partitions_of(admin, topics))

        return asyncio.run(read())

    def wait_until_corrected(self) -> None:
        group, topics = self.config.corrections_group("messages"), [self.stream.corrections_topic]
        wait_for(lambda: not self._backlog(group, topics).lag, "the corrections to be forwarded")

    def sidecar_lag(self) -> int:
        topics = [*self.stream.department_topics, self.stream.review_topic]
        return self._backlog(self.config.sidecar_group, topics).lag

    def wait_until_collected(self) -> None:
        wait_for(lambda: not self.sidecar_lag(), "the sidecar to catch up")

    def committed(self, name: str = "messages") -> int:
        """The sum of the stream's committed offsets."""
        return sum(self.backlog(name).starts.values())

    def lag(self, name: str = "messages") -> int:
        return self.backlog(name).lag

    def wait_until_drained(self, name: str = "messages", seconds: float = 120) -> None:
        wait_for(
            lambda: all(w.poll() is not None for w in self.workers) or not self.lag(name), "no lag", seconds
        )
        if self.lag(name):
            raise RuntimeError(f"no worker is left, and messages wait:\n{self.workers[-1].output}")

    def audit(self, sent: Iterable[str], name: str = "messages") -> Audit:
        return audit(self.bootstrap, self.config.streams[name].output_topics, sent)
