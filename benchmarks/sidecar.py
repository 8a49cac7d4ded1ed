"""Times the sidecar against a worker with the `fast` recipe, each alone on the same backlog.

    python -m benchmarks.sidecar LABELLED_FILE [--messages 100000]

Each message joins halves of two rows, so that few are near-duplicates. There are two passes: the pool
fills during the first, and is full or nearly so in the second.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from schemas.message import Message
from schemas.records import encode
from scripts import services
from scripts.deployment import Deployment, WorkerProcess, wait_for
from training.reading import read_rows
from training.train import train


def traffic(messages: list[Message], count: int, seed: int) -> Iterator[tuple[str, bytes]]:
    draw = random.Random(seed)
    for number in range(count):
        first, second = draw.sample(messages, 2)
        text = first.text[: len(first.text) // 2] + second.text[len(second.text) // 2 :]
        yield (id := f"m{seed}n{number}"), encode({"id": id, "title": first.title, "text": text})


def timed(start: Callable[[], WorkerProcess], counter: str, count: int) -> dict[str, int]:
    """From its first records to its last, so that starting up does not count."""
    process = start()
    usage = psutil.Process(process.pid)
    done = wait_for(lambda: process.metric(counter), "the first records")
    began, cpu = time.monotonic(), sum(usage.cpu_times()[:2])
    wait_for(lambda: process.metric(counter) >= count, "the last records", 3600)
    result = {
        "a_second": round((count - done) / (time.monotonic() - began)),
        "a_cpu_second": round((count - done) / (sum(usage.cpu_times()[:2]) - cpu)),
        "megabytes": usage.memory_info().rss >> 20,
    }
    process.stop()
    return result


@contextmanager
def trained_city(description: str | None) -> Iterator[tuple[Deployment, Path, int]]:
    """From the command line: a deployment of the `fast` recipe, its file, and how many messages to send."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--messages", type=int, default=100_000)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="paidan-") as scratch,
        services.kafka() as broker,
        services.redis() as url,
    ):
        train([arguments.file], Path(scratch, "model"), "fast")
        with Deployment(broker, Path(scratch), Path(scratch, "model")) as city:
            city.table["redis"] = {"url": url}
            yield city, arguments.file, arguments.messages


def main() -> None:
    with trained_city(__doc__) as (city, file, count):
        messages = [row.message for row in read_rows(file)]
        city.create(partitions=2)
        for seed, pool in enumerate(["empty", "full"]):
            city.send(traffic(messages, count, seed))
            worker = timed(city.start_worker, "paidan_messages_total", count)
            sidecar = timed(city.start_sidecar, "paidan_sidecar_records_total", count)
            print(json.dumps({"pool": pool, "worker": worker, "sidecar": sidecar}), flush=True)


if __name__ == "__main__":
    main()
