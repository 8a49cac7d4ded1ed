"""Times the worker from Kafka to Kafka beside a Faust agent with BERT at 512 tokens, in one run.

    python -m benchmarks.throughput MODEL_FOLDER FILE...

Each side is started and warmed first. Its clock runs from the first message produced until the
last one can be read from an output topic. The worker's output is also checked: each id once, with
the label that `paidan classify` gives it. The exit status is 1 if it is not.
"""

import argparse
import json
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from models.runtimes import Hardware
from schemas.recipe import DEFAULT_ENCODER
from scripts import services
from scripts.deployment import PAIDAN, Deployment, WorkerProcess
from training.reading import Row, read_rows
from worker.demo import embedded_broker

WARM_UP = {f"warm-{number}": "路灯坏了没人修。" * (1 + 8 * number) for number in range(8)}


@dataclass
class Timing:
    messages: int
    per_second: float
    peak_megabytes: int


def time_routing(deployment: Deployment, process: WorkerProcess, rows: Sequence[Row]) -> Timing:
    reader = Consumer({**deployment.client, "group.id": "benchmark", "fetch.wait.max.ms": 10})
    known = reader.list_topics(timeout=30).topics
    topics = deployment.stream.output_topics
    reader.assign([TopicPartition(t, p, OFFSET_BEGINNING) for t in topics for p in known[t].partitions])
    producer = deployment.producer()

    def route(records: list[tuple[str, bytes]]) -> float:
        started, waiting = time.perf_counter(), len(records)
        deployment.send(records, producer=producer)
        while waiting > 0:
            waiting -= len(reader.consume(waiting, timeout=0.05))
            if process.poll() is not None or time.perf_counter() - started > 3600:
                raise RuntimeError(f"{waiting} messages never arrived:\n{process.output[-3000:]}")
        return time.perf_counter() - started

    route([(id, json.dumps({"id": id, "text": text}).encode()) for id, text in WARM_UP.items()])
    seconds = route([(row.id, row.raw) for row in rows])
    reader.close()
    (peak,) = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return Timing(len(rows), len(rows) / seconds, int(peak) // 1024)


def deploy(stack: ExitStack, model: Path, bootstrap: str | None) -> Deployment:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    deployment = stack.enter_context(Deployment(bootstrap or "localhost", folder, model))
    deployment.table["kafka"]["session_seconds"] = 15
    if bootstrap:
        deployment.create(partitions=4)
        return deployment
    deployment.settings["allow_expiry"] = True
    deployment.save()
    address = stack.enter_context(
        embedded_broker([deployment.stream.topic, *deployment.stream.output_topics])
    )
    deployment.bootstrap = deployment.table["kafka"]["bootstrap"] = deployment.client["bootstrap.servers"] = (
        address
    )
    deployment.save()
    return deployment


def check(deployment: Deployment, model: Path, files: Sequence[Path], rows: Sequence[Row]) -> bool:
    found = deployment.audit([*WARM_UP, *(row.id for row in rows)])
    lines = [
        line
        for file in files
        for line in subprocess.check_output([*PAIDAN, "classify", model, file]).splitlines()
    ]
    differing = sum(found.labels.get(record["id"]) != record["label"] for record in map(json.loads, lines))
    print(
        f"Lost {len(found.lost)}, repeated {found.duplicates}, labelled unlike `paidan classify` {differing}."
    )
    if labelled := [found.labels.get(row.id) == row.label for row in rows if row.label]:
        print(f"Accuracy {sum(labelled) / len(labelled):.4f} on {len(labelled):,} labelled rows.")
    return not (found.faults or found.duplicates or differing)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("files", type=Path, nargs="+", help="JSON Lines, with an id in every row")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER, help="the baseline's")
    parser.add_argument(
        "--baseline-every", type=int, default=1, metavar="N", help="give the baseline every Nth row"
    )
    parser.add_argument(
        "--embedded", action="store_true", help="use librdkafka's broker, where there is no Java"
    )
    arguments = parser.parse_args()
    rows = [row for file in arguments.files for row in read_rows(file)]

    with ExitStack() as stack:
        bootstrap = None if arguments.embedded else stack.enter_context(services.kafka())
        ours = deploy(stack, arguments.model, bootstrap)
        worker = ours.start_worker()
        runtime = worker.wait_for_event("model ready")["runtime"]
        timings = {f"paidan ({runtime})": time_routing(ours, worker, rows)}
        worker.stop()
        sound = check(ours, arguments.model, arguments.files, rows)

        theirs = deploy(stack, arguments.model, bootstrap)
        topics = theirs.stream.topic, theirs.stream.department_topics[0]
        command = [
            sys.executable,
            "-m",
            "benchmarks.faust_bert",
            theirs.bootstrap,
            *topics,
            arguments.encoder,
        ]
        agent = WorkerProcess([*command, Hardware().name], theirs.folder / "faust.log", {})
        stack.callback(agent.stop, signal.SIGKILL)
        timings["Faust + pipeline, BERT-512"] = time_routing(theirs, agent, rows[:: arguments.baseline_every])

    print("\n| | Messages | A second | Peak memory |\n|---|---|---|---|")
    for name, timing in timings.items():
        print(f"| {name} | {timing.messages:,} | {timing.per_second:,.1f} | {timing.peak_megabytes:,} MB |")
    worker_rate, baseline_rate = (timing.per_second for timing in timings.values())
    print(f"\n{worker_rate / baseline_rate:.1f} times as fast.")
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
