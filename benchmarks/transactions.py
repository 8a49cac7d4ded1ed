"""Measures what transactions cost: the same worker with them and without, taking turns on one broker.

    python -m benchmarks.transactions DATA MODEL

Throughput is the median of three backlogs. For latency, both get the same load: five messages a second,
and then half of what the worker without transactions clears a backlog at.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.latency import IDLE_RATE, latencies
from benchmarks.rig import Rig, apache_kafka, parser_for, print_table, running
from benchmarks.workload import mixture
from schemas.message import Message
from scripts.services import AS_DEPLOYED

COLUMNS = ["", "At least once", "Transactions", "Difference"]
ROUNDS = 3


def compare(rigs: Sequence[Rig], messages: Sequence[Message], seconds: float) -> Iterator[list[object]]:
    rate = rigs[0].capacity(messages, seconds / 8)
    for rig in rigs:  # until the JVM has compiled the broker, the compiler takes one of the cores
        latencies(rig, messages, rate / 2, seconds * 2)
    rounds = [[rig.route(messages, int(rate * seconds / 3)) for rig in rigs] for _ in range(ROUNDS)]
    plain, exact = map(median, zip(*rounds, strict=True))
    yield ["Messages a second", f"{plain:,.0f}", f"{exact:,.0f}", f"{exact / plain - 1:+.0%}"]
    for load in (IDLE_RATE, plain / 2):
        waits = [latencies(rig, messages, load, seconds) * 1000 for rig in rigs]
        for mark in (50, 99):
            without, within = (np.percentile(each, mark) for each in waits)
            name = f"p{mark} at {load:,.0f} a second"
            yield [name, f"{without:,.0f} ms", f"{within:,.0f} ms", f"{within - without:+,.0f} ms"]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--seconds", type=float, default=10, help="at each load")
    given = parser.parse_args()
    with (
        apache_kafka(AS_DEPLOYED) as broker,
        running(broker, given.model, transactions=False) as plain,
        running(broker, given.model) as exact,
    ):
        print_table(COLUMNS, compare([plain, exact], mixture(given.data), given.seconds))


if __name__ == "__main__":
    main()
