"""Times the worker beside three baselines in one run, from Kafka to Kafka, with each one's accuracy.

    python -m benchmarks.throughput DATA --cascade MODEL --fast MODEL [--checkpoint DIR]

`cascade` runs at its default settings, whose threads use every core. The baselines and `fast` get a
process for each core. The BERTs have an accuracy only with a checkpoint from `benchmarks.fine_tune`, and
then read every test row, which takes minutes. A run fails unless each message arrives exactly once.
"""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from joblib import cpu_count

from benchmarks.baseline_models import export_int8, fit_svm
from benchmarks.rig import Broker, Rig, apache_kafka, parser_for, print_table, running
from benchmarks.workload import across_lengths, mixture, read
from schemas.recipe import DEFAULT_ENCODER

COLUMNS = ["", "Processes", "Accuracy", "A second", "paidan is", "Peak memory"]


def accuracy(given: Sequence[str | None], labels: Sequence[str | None]) -> str:
    return f"{sum(a == b for a, b in zip(given, labels, strict=True)) / len(labels):.3f}"


def row(
    name: str, processes: int, score: str, rate: float, ours: float | None, rig: Rig | None
) -> list[object]:
    times = f"{ours / rate:.1f} times as fast" if ours else ""
    return [name, processes, score, f"{rate:,.1f}", times, rig.peak_memory() if rig else ""]


def cascade_rows(
    broker: Broker, data: Path, model: Path, bert: Path, tuned: bool, sample: int, scratch: Path
) -> Iterator[list[object]]:
    messages, labels = read(data, "test")
    with running(broker, model) as rig:
        ours = rig.route(messages)
        yield row("`cascade`", 1, accuracy(rig.labels(len(messages)), labels), ours, None, rig)
    export_int8(bert, scratch)
    some = messages if tuned else [messages[each] for each in across_lengths(messages, sample)]
    for name, baseline in {
        "Faust `take()`, transformers pipeline, BERT-512": ["faust", "8", "pipeline", str(bert)],
        "aiokafka, ONNX Runtime int8, BERT-512": ["aiokafka", "8", "int8", str(scratch)],
    }.items():
        with running(broker, model, cpu_count(), baseline) as rig:
            rate, given = rig.route(some), rig.labels(len(some))
            yield row(name, cpu_count(), accuracy(given, labels) if tuned else "", rate, ours, rig)


def fast_rows(
    broker: Broker, data: Path, model: Path, seconds: float, scratch: Path
) -> Iterator[list[object]]:
    (messages, labels), (known, targets) = read(data, "test"), read(data, "train")
    names, traffic, ours = sorted(set(targets)), mixture(data), None
    fit_svm(known, [names.index(target) for target in targets], scratch / "svm")
    for name, baseline in {
        "`fast`": [],
        "Faust `take()`, scikit-learn TF-IDF and SVM": ["faust", "1000", "svm", str(scratch / "svm")],
    }.items():
        with running(broker, model, cpu_count(), baseline) as rig:
            rig.route(messages)
            score, rate = accuracy(rig.labels(len(messages)), labels), rig.capacity(traffic, seconds)
            rig.labels(0)
            yield row(name, cpu_count(), score, rate, ours, rig)
        ours = ours or rate


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--cascade", type=Path, metavar="MODEL")
    parser.add_argument("--fast", type=Path, metavar="MODEL")
    parser.add_argument("--checkpoint", type=Path, metavar="DIR", help="BERT-512, fine-tuned on train")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER, help="the BERT to use without a checkpoint")
    parser.add_argument("--sample", type=int, default=480, help="test rows for a BERT without a checkpoint")
    parser.add_argument("--seconds", type=float, default=10, help="for `fast`, and for its baseline")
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
