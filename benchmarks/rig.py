"""Runs the worker or a baseline between Kafka topics, and times it. All stream benchmarks share this.

A contestant is loaded and warmed, then frozen while its input fills. The clock runs from the thaw
until the last record is in an output topic, so it covers neither loading nor the portal's work.
"""

import argparse
import ctypes
import math
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
from confluent_kafka import OFFSET_END, Consumer, TopicPartition, cimpl
from confluent_kafka.admin import AdminClient

from benchmarks.workload import records
from schemas.message import Message
from scripts import services
from scripts.deployment import Deployment, wait_for

PARTITIONS = 6  # as `paidan init` makes them
SESSION_SECONDS = 30  # longer than any freeze
ONE_THREAD = {"OMP_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
WARM_UP = [Message("路灯坏了没人修。" * (1 + 8 * number)) for number in range(12)]


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with train, test and unlabelled, each .jsonl.gz")
    return parser


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, a row as soon as it is measured."""
    print(f"\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


@dataclass
class Broker:
    address: str
    create_topics: Callable[[Deployment], None]
    embedded: bool = False


@contextmanager
def apache_kafka(jvm: Sequence[str] = services.QUICK_TO_START) -> Iterator[Broker]:
    with services.kafka(jvm=jvm) as address:
        yield Broker(address, lambda city: city.create(PARTITIONS))


@contextmanager
def embedded(input_partitions: int) -> Iterator[Broker]:
    """librdkafka's in-process broker. It keeps 5 MB a partition, and only its C API can add partitions."""
    library, pointer = ctypes.CDLL(cimpl.__file__), ctypes.c_void_p
    library.rd_kafka_new.restype = library.rd_kafka_mock_cluster_new.restype = pointer
    library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
    owner = pointer(library.rd_kafka_new(0, None, ctypes.create_string_buffer(512), ctypes.c_size_t(512)))
    cluster = pointer(library.rd_kafka_mock_cluster_new(owner, 1))

    def create_topics(city: Deployment) -> None:
        city.settings["allow_expiry"] = True
        city.table["kafka"]["transactions"] = False
        city.table["monitor"]["interval_seconds"] = 60  # measuring lag reads from each of the many partitions
        city.save()
        counts = dict.fromkeys([*city.stream.output_topics, city.stream.corrections_topic], PARTITIONS)
        counts |= {city.stream.topic: input_partitions, city.stream.ledger_topic: 1}
        for topic, count in counts.items():
            library.rd_kafka_mock_topic_create(cluster, topic.encode(), count, 1)

    try:
        yield Broker(library.rd_kafka_mock_cluster_bootstraps(cluster).decode(), create_topics, embedded=True)
    finally:
        library.rd_kafka_mock_cluster_destroy(cluster)
        library.rd_kafka_destroy(owner)


class Rig:
    def __init__(self, city: Deployment, reader: Consumer, commits: Consumer) -> None:
        self.city, self.reader, self._commits, self.sent = city, reader, commits, 0
        known = reader.list_topics(timeout=30).topics
        self.partitions = len(known[city.stream.topic].partitions)
        self._outputs = [(topic, p) for topic in city.stream.output_topics for p in known[topic].partitions]

    def ends(self) -> list[TopicPartition]:
        latest = [TopicPartition(*place, OFFSET_END) for place in self._outputs]
        return self.reader.offsets_for_times(latest, timeout=30)

    def done(self) -> int:
        """How many messages can be read in the outputs. Transaction markers take up offsets there too."""
        if not self.city.config.kafka.transactions:
            return sum(end.offset for end in self.ends())
        inputs = [TopicPartition(self.city.stream.topic, each) for each in range(self.partitions)]
        return sum(max(0, commit.offset) for commit in self._commits.committed(inputs, timeout=30))

    def check_alive(self) -> None:
        for worker in self.city.workers:
            if worker.poll() is not None:
                raise RuntimeError(f"{worker.args} exited:\n{worker.output[-3000:]}")

    def wait_until_shared(self, members: int) -> None:
        def shared() -> bool:
            self.check_alive()
            latest = {
                (worker.pid, event.get("process")): len(event["partitions"])
                for worker in self.city.workers
                for event in worker.events("assigned")
            }
            return len(latest) == members and sum(latest.values()) == self.partitions

        wait_for(shared, "the group to settle", 900)

    def route(self, messages: Sequence[Message], count: int | None = None) -> float:
        """Messages a second, through a backlog of `count` that is spread evenly over the partitions."""
        numbers = range(self.sent, self.sent + (count or len(messages)))
        processes, producer = self._processes(), self.city.producer()
        for process in processes:
            process.suspend()
        try:
            for partition in range(self.partitions):
                share = records(messages, numbers[partition :: self.partitions])
                self.city.send(share, producer=producer, partition=partition)
        finally:
            for process in processes:
                process.resume()
        self.sent, started = numbers.stop, time.perf_counter()
        while waiting := max(0, self.sent - self.done()):
            self.check_alive()
            elapsed = time.perf_counter() - started
            if elapsed > 3600:
                raise RuntimeError(f"{waiting:,} messages never arrived")
            # Asking costs the broker time on the same cores, so it is done often only near the end.
            left = elapsed * waiting / max(1, len(numbers) - waiting)
            time.sleep(max(0.02, min(0.5, elapsed, left / 4)))
        return len(numbers) / (time.perf_counter() - started)

    def capacity(self, messages: Sequence[Message], seconds: float) -> float:
        """The same, for a backlog that lasts about that long. Finding its size lets the batches settle."""
        count = 24
        while count / (rate := self.route(messages, count)) < seconds * 0.6:
            count = min(8 * count, math.ceil(rate * seconds))
        return rate

    def labels(self, count: int) -> list[str | None]:
        """What the last `count` messages were given, by row. Raises unless every message arrived once."""
        found = self.city.audit(map(str, range(self.sent)))
        if found.faults or found.duplicates:
            raise RuntimeError(f"{found.duplicates} messages were repeated, and {found.faults}")
        numbers = sorted(range(self.sent - count, self.sent), key=lambda number: number % count)
        return [found.labels.get(str(number)) for number in numbers]

    def peak_memory(self) -> str:
        """Summed over the processes, so pages that they share count more than once."""
        statuses = "".join(Path(f"/proc/{each.pid}/status").read_text() for each in self._processes())
        return f"{sum(map(int, re.findall(r'VmHWM:[^0-9]+([0-9]+)', statuses))) // 1024:,} MB"

    def _processes(self) -> list[psutil.Process]:
        parents = [psutil.Process(worker.pid) for worker in self.city.workers]
        return [each for parent in parents for each in (parent, *parent.children())]


@contextmanager
def running(
    broker: Broker,
    model: Path,
    processes: int = 1,
    baseline: Sequence[str] = (),
    settings: Mapping[str, object] | None = None,
    transactions: bool = True,
) -> Iterator[Rig]:
    """The worker on that model, warm; or a baseline, which takes only its routes from the model."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="paidan-")))
        city = Deployment(broker.address, folder, model)
        city.table["kafka"]["session_seconds"] = SESSION_SECONDS
        city.table["kafka"]["transactions"] = transactions and not baseline
        city.table["worker"] |= settings or {}
        broker.create_topics(city)
        if not broker.embedded:
            stack.callback(_delete_topics, city)
        stack.enter_context(city)
        wait = 5 if broker.embedded else 500  # only Apache Kafka ends the wait when a record arrives
        reader = Consumer({**city.client, "group.id": "benchmark", "fetch.wait.max.ms": wait})
        # It joins nothing, and asks for the worker's commits without waiting for open transactions.
        as_worker = {"group.id": city.config.group("messages"), "isolation.level": "read_uncommitted"}
        commits = Consumer(city.client | as_worker)
        rig = Rig(city, stack.enter_context(closing(reader)), stack.enter_context(closing(commits)))
        if baseline:
            for _ in range(processes):
                city.start_worker(
                    [sys.executable, "-m", "benchmarks.baseline_loops", *baseline], **ONE_THREAD
                )
        else:
            program = "benchmarks.embedded_worker" if broker.embedded else "worker"
            city.start_worker([sys.executable, "-m", program], ["--processes", str(processes)])
        rig.wait_until_shared(processes)
        rig.route(WARM_UP)
        yield rig


def _delete_topics(city: Deployment) -> None:
    """Or the kernel would write a run's gigabytes to disk during the next."""
    admin = AdminClient(city.client)
    for answer in admin.delete_topics([city.stream.topic, *city.stream.output_topics]).values():
        answer.result()
