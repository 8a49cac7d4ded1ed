"""Measures the time from a portal's produce call until a department's consumer has the routed record.

    python -m benchmarks.latency DATA MODEL...

Idle is five messages a second. Half load is half of what the same worker has just cleared a backlog at.
The clock starts when a message is due, so a portal that falls behind hides no delay.
"""

import time
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.rig import Rig, apache_kafka, parser_for, print_table, running
from benchmarks.workload import mixture, records
from schemas.message import Message
from scripts.services import AS_DEPLOYED

COLUMNS = ["", "Load", "A second", "Messages", "p50", "p99"]
IDLE_RATE = 5
SETTLE_SECONDS = 1  # connections open during it


def latencies(rig: Rig, messages: Sequence[Message], rate: float, seconds: float) -> np.ndarray:
    """In seconds, for messages that arrive at random, as citizens' do."""
    due = np.random.default_rng(0).exponential(1 / rate, int(rate * (SETTLE_SECONDS + seconds))).cumsum()
    first, topic, producer = rig.sent, rig.city.stream.topic, rig.city.producer({"linger.ms": 1})
    waiting, arrived = list(records(messages, range(first, first + len(due)))), np.zeros(len(due))
    producer.list_topics(topic, timeout=30)
    rig.reader.assign(rig.ends())
    sent, received, partitions, started = 0, 0, cycle(range(rig.partitions)), time.perf_counter()
    while received < len(due):
        ready = due.searchsorted(time.perf_counter() - started)
        partition = next(partitions)  # a request for each partition every time would keep a core busy
        for key, value in waiting[sent:ready]:
            producer.produce(topic, value, key, partition)
        sent, routed = ready, rig.reader.consume(10_000, timeout=0.002)
        arrived[[int(each.key()) - first for each in routed]] = time.perf_counter() - started
        received += len(routed)
        producer.poll(0)
        rig.check_alive()
    rig.sent += sent
    rig.reader.unassign()
    return (arrived - due)[due > SETTLE_SECONDS]


def latency_rows(
    name: str, rig: Rig, messages: Sequence[Message], capacity: float, seconds: float
) -> Iterator[list[object]]:
    for load, rate in {"Idle": IDLE_RATE, "Half": capacity / 2}.items():
        measured = latencies(rig, messages, rate, seconds)
        marks = [f"{mark * 1000:,.0f} ms" for mark in np.percentile(measured, [50, 99])]
        yield [name, load, f"{rate:,.0f}", f"{len(measured):,}", *marks]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=15, help="at each load")
    given = parser.parse_args()
    messages = mixture(given.data)

    def rows() -> Iterator[list[object]]:
        with apache_kafka(AS_DEPLOYED) as broker:
            for model in given.models:
                with running(broker, model, given.processes) as rig:
                    # Until the JVM has compiled the broker, the compiler takes one of the cores.
                    latencies(rig, messages, rig.capacity(messages, 1) / 2, given.seconds * 2)
                    capacity = rig.capacity(messages, given.seconds / 3)
                    yield from latency_rows(model.name, rig, messages, capacity, given.seconds)

    print_table(COLUMNS, rows())


if __name__ == "__main__":
    main()
