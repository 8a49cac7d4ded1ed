"""Sends messages through real Kafka while workers and the broker fail at random, then audits every id.

    python -m benchmarks.soak [--messages 1000000] [--faults 60] [--minutes 10] [--seed 0] [--model DIR]

One worker is never killed, so that its memory can be followed from start to end. The exit status is 1
if a message is lost or misplaced, if a worker exits unasked, or if that memory grows.
"""

import argparse
import json
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from threading import Event

import psutil
from confluent_kafka.admin import AdminClient, NewTopic

from scripts.deployment import Deployment, WorkerProcess
from scripts.services import Kafka
from training.reading import read_rows
from training.train import train
from worker.cli.demo import SAMPLE, TARGET_ACCURACY

FILES = sorted(SAMPLE.glob("*.jsonl"))
TOPIC_LIMIT = 200_000
BLANK_EVERY, OVERSIZE_EVERY = 1000, 20_000
ALLOWED_GROWTH = 0.1


def expected_cause(number: int) -> str | None:
    return "no_text" if number % BLANK_EVERY == 1 else "rejected" if number % OVERSIZE_EVERY == 2 else None


def portal(count: int, seconds: float, over: Event) -> Iterator[tuple[str, bytes]]:
    """Evenly paced messages. Some are blank, and some are too large for the topics that they go to."""
    messages = [row.message for file in FILES for row in read_rows(file)]
    started = time.monotonic()
    for number in range(count):
        if number % 100 == 0 and over.wait(started + seconds * number / count - time.monotonic()):
            return
        message, cause = messages[number % len(messages)], expected_cause(number)
        fields = {"id": str(number)}
        if cause != "no_text":
            fields |= {"title": message.title, "text": f"{message.text}{number}"}
        if cause == "rejected":
            fields["attachment"] = "x" * TOPIC_LIMIT
        yield str(number), json.dumps(fields, ensure_ascii=False).encode()


class Faults:
    def __init__(self, city: Deployment, broker: Kafka, chance: random.Random) -> None:
        self.city, self.broker, self.chance = city, broker, chance
        self.survivor = city.start_worker()
        self.others = [city.start_worker()]
        self.unasked_exits: list[str] = []

    def replace(self, how: signal.Signals) -> None:
        self.end(self.others.pop(0), how)
        self.others.append(self.city.start_worker())

    def end(self, worker: WorkerProcess, how: signal.Signals) -> None:
        if worker.poll() is not None or worker.stop(how) not in (0, -how):
            self.unasked_exits.append(worker.output[-2000:])

    def scale(self) -> None:
        if len(self.others) > 1:
            self.end(self.others.pop(), signal.SIGTERM)
        else:
            self.others.append(self.city.start_worker())

    def freeze(self, pid: int) -> None:
        psutil.Process(pid).suspend()
        time.sleep(self.city.config.kafka.session_seconds + self.chance.uniform(0.5, 2))
        psutil.Process(pid).resume()

    def restart_broker(self, how: signal.Signals) -> None:
        self.broker.stop(how)
        self.broker.start()

    def inflict(self, count: int, seconds: float) -> Counter[str]:
        kinds = {
            "worker killed": lambda: self.replace(signal.SIGKILL),
            "worker terminated": lambda: self.replace(signal.SIGTERM),
            "worker frozen": lambda: self.freeze(self.chance.choice([self.survivor, *self.others]).pid),
            "worker added or removed": self.scale,
            "broker killed": lambda: self.restart_broker(signal.SIGKILL),
            "broker restarted": lambda: self.restart_broker(signal.SIGTERM),
            "broker frozen": lambda: self.freeze(self.broker.process.pid),
        }
        chosen = self.chance.choices(list(kinds), weights=[6, 2, 3, 2, 2, 1, 1], k=count)
        started = time.monotonic()
        for number, kind in enumerate(chosen):
            due = started + seconds * (number + self.chance.random()) / count
            time.sleep(max(0, due - time.monotonic()))
            for worker in (self.survivor, *self.others):
                worker.wait_for_event("assigned")  # a fault should strike a worker that is at work
            print(f"{time.monotonic() - started:5.0f} s  {kind}", file=sys.stderr)
            kinds[kind]()
        return Counter(chosen)


def follow_memory(worker: WorkerProcess, over: Event) -> list[float]:
    process, megabytes = psutil.Process(worker.pid), []
    while not over.wait(1):
        megabytes.append(process.memory_info().rss / 2**20)
    return megabytes


def soak(city: Deployment, broker: Kafka, count: int, faults: int, seconds: float, seed: int) -> bool:
    city.save()
    admin, limit = AdminClient(city.client), {"max.message.bytes": str(TOPIC_LIMIT)}
    forever = {"retention.ms": "-1"}
    small = [NewTopic(topic, 2, config=limit | forever) for topic in city.stream.output_topics]
    for answer in admin.create_topics(small).values():
        answer.result()
    del admin
    city.create(partitions=6)

    trouble, over, started = Faults(city, broker, random.Random(seed)), Event(), time.monotonic()
    with ThreadPoolExecutor() as threads:
        memory = threads.submit(follow_memory, trouble.survivor, over)
        sending = threads.submit(city.send, portal(count, seconds, over))
        try:
            inflicted = trouble.inflict(faults, seconds)
            sending.result()
            city.wait_until_drained(seconds=seconds + 300)
        finally:
            over.set()
    elapsed = time.monotonic() - started
    for worker in (trouble.survivor, *trouble.others):
        trouble.end(worker, signal.SIGTERM)

    found = city.audit(map(str, range(count)))
    doomed = {str(number): cause for number in range(count) if (cause := expected_cause(number))}
    samples = memory.result()
    tenths = [median(samples[len(samples) * n // 10 : len(samples) * (n + 1) // 10]) for n in range(10)]
    growth = median(tenths[7:]) / median(tenths[2:5]) - 1  # the first fifth is warm-up
    report = {
        "messages": count,
        "seconds": round(elapsed),
        "faults": inflicted.total(),
        "faults_by_kind": inflicted,
        "lost": len(found.lost),
        "duplicates": found.duplicates,
        "audit_faults": found.faults,
        "dead_letters": Counter(found.causes.values()),
        "dead_letters_as_expected": found.causes == doomed,
        "unasked_exits": trouble.unasked_exits,
        "megabytes_by_tenth": " ".join(f"{each:.0f}" for each in tenths),
        "memory_growth": round(growth, 3),
    }
    print(json.dumps(report, indent=2))
    return not (found.faults or trouble.unasked_exits) and found.causes == doomed and growth < ALLOWED_GROWTH


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--faults", type=int, default=60)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--model", type=Path, help="a model folder; otherwise `fast` is trained on the sample"
    )
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="paidan-soak-") as scratch:
        folder = Path(scratch)
        model = given.model or folder / "model"
        if not given.model:
            train(FILES, model, "fast", target_accuracy=TARGET_ACCURACY)
        with Kafka(folder) as broker, Deployment(broker.address, folder, model) as city:
            city.table["kafka"]["session_seconds"] = 4
            return (
                0 if soak(city, broker, given.messages, given.faults, given.minutes * 60, given.seed) else 1
            )


if __name__ == "__main__":
    sys.exit(main())
