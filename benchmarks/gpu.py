"""Everything that is measured on a GPU: training time, speed beside two baselines, and latency.

    python -m benchmarks.gpu DATA OUT

It trains `cascade`, `ptr4bert` and the baselines' BERT-512 into the new folder OUT. OUT/bert is also the
checkpoint for `benchmarks.throughput`. The worker runs from Kafka to Kafka on librdkafka's in-process
broker, so the host needs no Java. The baselines are the model alone.

That broker holds a fetch that finds nothing for its whole wait, even if a record arrives. This adds up to
100 ms to the latencies, which are therefore upper bounds. `benchmarks.latency` measures on Apache Kafka.
"""

import math
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from joblib import cpu_count

from benchmarks import latency, throughput
from benchmarks.baseline_gpu import Bert512
from benchmarks.fine_tune import fine_tune
from benchmarks.rig import embedded, parser_for, print_table, running
from benchmarks.throughput import Run, accuracy, row
from benchmarks.workload import mixture, read
from schemas.recipe import DEFAULT_ENCODER
from scripts.deployment import PAIDAN

Rates = dict[str, dict[int, float]]  # by recipe and processes

PARTITIONS = 192  # of the input: at 5 MB each, they hold a backlog of half a million messages
RIVALS = {
    "cascade": ("BERT-512, fp16, unpadded and compiled, model only", "unpadded"),
    "ptr4bert": ("transformers BERT-512, fp16, sorted by length, model only", "padded"),
}


def training_rows(data: Path, folder: Path, encoder: str) -> Iterator[list[object]]:
    for recipe in RIVALS:
        started = time.perf_counter()
        options = ["--recipe", recipe, "--encoder", encoder, "--out", folder / recipe]
        subprocess.run(
            [*PAIDAN, "train", data / "train.jsonl.gz", *options], check=True, stdout=subprocess.DEVNULL
        )
        yield [f"`{recipe}`", f"{time.perf_counter() - started:,.0f} s"]


def speed_rows(
    data: Path, folder: Path, bert: Bert512, counts: Sequence[int], seconds: float, rates: Rates
) -> Iterator[list[object]]:
    """Fills in `rates` as it goes."""
    (messages, labels), traffic = read(data, "test"), mixture(data)
    for recipe, (rival, method) in RIVALS.items():
        ours = rates[recipe] = {}
        for count in counts:
            with embedded(PARTITIONS) as broker, running(broker, folder / recipe, count) as rig:
                rig.route(messages)  # scored now, since the broker will drop them
                score = accuracy(rig.labels(len(messages)), labels)
                ours[count] = rig.capacity(traffic, seconds)
                yield row(f"`{recipe}`", Run(ours[count], count, score, rig.peak_memory()))
        forward = getattr(bert, method)
        score = accuracy(bert.labels(forward, messages), labels)
        yield row(rival, Run(bert.rate(forward, traffic), 1, score), max(ours.values()))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("out", type=Path)
    shares = sorted({1, *(math.ceil(cpu_count() * share) for share in (0.25, 0.5, 0.75))})
    parser.add_argument("--processes", type=int, nargs="+", default=shares, help="each is tried")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--seconds", type=float, default=6, help="for a row, roughly")
    given = parser.parse_args()
    on_gpu = torch.cuda.is_available()
    print(f"{torch.cuda.get_device_name() if on_gpu else 'No GPU'}, and {cpu_count()} cores.")
    if given.out.exists():
        parser.error(f"{given.out} exists, and training into it would resume or be gated. Name a new folder.")
    print_table(["", "Training"], training_rows(given.data, given.out, given.encoder))
    fine_tune(given.data, given.out / "bert", given.encoder)
    bert = Bert512(given.out / "bert", "cuda" if on_gpu else "cpu")
    rates: Rates = {}
    speeds = speed_rows(given.data, given.out, bert, given.processes, given.seconds, rates)
    print_table(throughput.COLUMNS, speeds)
    count, rate = max(rates["cascade"].items(), key=lambda found: found[1])
    with embedded(4 * count) as broker, running(broker, given.out / "cascade", count) as rig:
        delays = latency.latency_rows(f"`cascade` × {count}", rig, mixture(given.data), rate, given.seconds)
        print_table(latency.COLUMNS, delays)


if __name__ == "__main__":
    main()
