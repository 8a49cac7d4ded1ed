"""How the worker's speed and memory change with its processes, the backlog, and the length of a message.

    python -m benchmarks.scaling DATA MODEL...

Peak memory is since the worker started. Each group of rows has a new worker.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.rig import Broker, apache_kafka, parser_for, print_table, running
from benchmarks.workload import mixture, of_length
from schemas.message import Message

LENGTHS = (20, 200, 2000, 20_000)


def measures(
    broker: Broker, model: Path, messages: Sequence[Message], seconds: float
) -> Iterator[tuple[str, float, str]]:
    for processes in (1, 2):
        with running(broker, model, processes, settings={"threads": 1}) as rig:
            yield f"{processes} × one thread", rig.capacity(messages, seconds), rig.peak_memory()
    with running(broker, model) as rig:
        count = int(rig.capacity(messages, seconds / 3) * seconds / 3)
        for backlog in (count, 10 * count):
            yield f"A backlog of {backlog:,}", rig.route(messages, backlog), rig.peak_memory()
    with running(broker, model) as rig:
        for length in LENGTHS:
            rate = rig.capacity(of_length(messages, length), seconds / 2)
            yield f"{length:,} characters", rate, rig.peak_memory()


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL")
    parser.add_argument("--seconds", type=float, default=5, help="for a row, roughly")
    given = parser.parse_args()
    messages = mixture(given.data)
    with apache_kafka() as broker:
        for model in given.models:
            found = measures(broker, model, messages, given.seconds)
            rows = ([name, f"{rate:,.0f}", memory] for name, rate, memory in found)
            print_table([model.name, "A second", "Peak memory"], rows)


if __name__ == "__main__":
    main()
