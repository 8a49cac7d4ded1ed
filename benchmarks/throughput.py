"""Times the worker beside three baselines in one run, from Kafka to Kafka, with each one's accuracy.

    python -m benchmarks.throughput DATA --cascade MODEL --fast MODEL [--checkpoint DIR]

`cascade` runs at its default settings, whose threads use every core. The baselines and `fast` get a
process for each core. The BERTs have an accuracy only with a checkpoint from `benchmarks.fine_tune`, and
then read every test row, which takes minutes. A run fails unless each message arrives exactly once.
"""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from joblib import cpu_count

from benchmarks.baseline_models import export_int8, fit_svm
from benchmarks.rig import Broker, apache_kafka, parser_for, print_table, running
from benchmarks.workload import across_lengths, mixture, read
from schemas.recipe import DEFAULT_ENCODER

COLUMNS = ["", "Processes", "Accuracy", "A second", "paidan is", "Peak memory"]
ROUNDS = 3


class Run(NamedTuple):
    rate: float
    processes: int
    score: str
    memory: str = ""


def accuracy(given: Sequence[str | None], labels: Sequence[str | None]) -> str:
    return f"{sum(a == b for a, b in zip(given, labels, strict=True)) / len(labels):.3f}"


def row(name: str, run: Run, ours: float | None = None) -> list[object]:
    times = f"{ours / run.rate:.1f} times as fast" if ours else ""
    return [name, run.processes, run.score, f"{run.rate:,.1f}", times, run.memory]


def compared(runs: dict[str, list[Run]]) -> Iterator[list[object]]:
    """The run of median speed for each. Ours comes first."""
    ours = None
    for name, each in runs.items():
        median = sorted(each)[len(each) // 2]
        yield row(name, median, ours)
        ours = ours or median.rate


def cascade_rows(
    broker: Broker, data: Path, model: Path, bert: Path, tuned: bool, sample: int, scratch: Path
) -> Iterator[list[object]]:
    messages, labels = read(data, "test")
    some = messages if tuned else [messages[each] for each in across_lengths(messages, sample)]
    export_int8(bert, scratch)

    def run(baseline: Sequence[str]) -> Run:
        routed, processes = (some, cpu_count()) if baseline else (messages, 1)
        with running(broker, model, processes, baseline) as rig:
            rate, given = rig.route(routed), rig.labels(len(routed))
            score = accuracy(given, labels) if tuned or not baseline else ""
            return Run(rate, processes, score, rig.peak_memory())

    faust, loop = ["faust", "8", "pipeline", str(bert)], ["aiokafka", "8", "int8", str(scratch)]
    # Ours takes seconds, so it runs before, between and after the baselines, which take far longer.
    before, pipeline, between, int8, after = map(run, ([], faust, [], loop, []))
    yield from compared(
        {
            "`cascade`": [before, between, after],
            "Faust `take()`, transformers pipeline, BERT-512": [pipeline],
            "aiokafka, ONNX Runtime int8, BERT-512": [int8],
        }
    )


def fast_rows(
    broker: Broker, data: Path, model: Path, seconds: float, scratch: Path
) -> Iterator[list[object]]:
    (messages, labels), (known, targets) = read(data, "test"), read(data, "train")
    names, traffic = sorted(set(targets)), mixture(data)
    fit_svm(known, [names.index(target) for target in targets], scratch / "svm")

    def run(baseline: Sequence[str]) -> Run:
        with running(broker, model, cpu_count(), baseline) as rig:
            rig.route(messages)
            score, rate = accuracy(rig.labels(len(messages)), labels), rig.capacity(traffic, seconds)
            rig.labels(0)
            return Run(rate, cpu_count(), score, rig.peak_memory())

    runs = [*map(run, [[], ["faust", "1000", "svm", str(scratch / "svm")]] * ROUNDS)]
    yield from compared({"`fast`": runs[::2], "Faust `take()`, scikit-learn TF-IDF and SVM": runs[1::2]})


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--cascade", type=Path, metavar="MODEL")
    parser.add_argument("--fast", type=Path, metavar="MODEL")
    parser.add_argument("--checkpoint", type=Path, metavar="DIR", help="BERT-512, fine-tuned on train")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER, help="the BERT to use without a checkpoint")
    parser.add_argument("--sample", type=int, default=480, help="test rows for a BERT without a checkpoint")
    parser.add_argument("--seconds", type=float, default=6, help="for `fast`, and for its baseline")
    given = parser.parse_args()

    def rows(broker: Broker, scratch: Path) -> Iterator[list[object]]:
        if given.cascade:
            bert, tuned = given.checkpoint or scratch / "bert", bool(given.checkpoint)
            if not tuned:
                from benchmarks.fine_tune import fine_tune

                fine_tune(given.data, bert, given.encoder, epochs=0)
            yield from cascade_rows(broker, given.data, given.cascade, bert, tuned, given.sample, scratch)
        if given.fast:
            yield from fast_rows(broker, given.data, given.fast, given.seconds, scratch)

    with apache_kafka() as broker, tempfile.TemporaryDirectory(prefix="paidan-") as scratch:
        print_table(COLUMNS, rows(broker, Path(scratch)))


if __name__ == "__main__":
    main()
