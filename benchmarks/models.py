"""Measures the papers' recipes, their members and their ablations, for docs/results.md.

    python -m benchmarks.models e3w --data DIR --encoder google-bert/bert-base-chinese

DIR holds a folder for each data set, with train.jsonl.gz and test.jsonl.gz. Every result is kept under
--work as soon as it exists, and is not measured again: empty that folder when the code or the data changes.
"""

import argparse
import logging
import random
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path

from benchmarks.model_report import Result, markdown, read_results, result_path
from benchmarks.model_store import Part, Store
from benchmarks.model_tables import BASELINE, TABLES
from models.dispatch import DispatchRule, Hierarchy
from models.loading import load_model
from models.model import Model
from models.runtimes import Hardware
from models.store.files import write_json
from models.store.folder import ModelFolder
from schemas.message import Message
from schemas.recipe import DEFAULT_ENCODER
from training.calibration.held_out import HeldOut
from training.calibration.thresholds import fit_thresholds
from training.data.shares import Labelled, TrainingData, split_rows
from training.evaluation.metrics import score
from training.job import Job

log = logging.getLogger("benchmark")

STEPS = ("train", "score", "time")
CPU_THREADS = 2
TIMED_SECONDS, LARGEST_BATCH = 0.2, 2048


@contextmanager
def failing_alone(what: object) -> Iterator[None]:
    """The other rows go on, and the table names this one as not measured."""
    try:
        yield
    except Exception:
        log.exception("Failed: %s", what)


def read(table: str, share: str, options: argparse.Namespace) -> Sequence[Labelled]:
    rows = TrainingData.read([options.data / TABLES[table].data / f"{share}.jsonl.gz"]).labelled
    return rows[:: max(1, len(rows) // options.rows)] if options.rows else rows


def measure(table: str, options: argparse.Namespace) -> None:
    """Each row is scored as soon as its members are trained."""
    work, rows = options.work / table, TABLES[table].rows(options.encoder)
    baseline = rows[BASELINE]
    data = split_rows(
        TrainingData(read(table, "train", options)), ModelFolder(work), baseline.hold_out == "date"
    )
    hardware = Hardware(options.device, threads=1)
    job = Job.of(data, baseline, hardware, work / "scratch")
    fitting, calibration = job.fitting, job.calibration
    test = read(table, "test", options)
    store = Store(job, [row.message for row in test], work / "models")
    parts = {name: Part.of_row(recipe) for name, recipe in rows.items()}
    setting = (
        f"{len(fitting):,} rows to fit, {len(calibration):,} to calibrate and {len(test):,} to test. "
        f"One seed, trained and scored on {hardware.name.upper()}."
    )

    def score_row(position: int, name: str, part: Part, path: Path) -> None:
        stored, folder = store.get(part), store.folder(part)
        held_out = stored.fitted.calibration.probabilities
        hierarchy = Hierarchy(data.labels)
        scored = HeldOut.of([stored.fitted.calibration], calibration.targets, hierarchy)
        rule = DispatchRule(hierarchy, fit_thresholds(scored, data.labels, (), baseline.target_accuracy))
        result = Result(
            position=position,
            name=name,
            setting=setting,
            test=score(rule.decisions(stored.tested), [row.label for row in test]),
            validation_accuracy=float((held_out.argmax(axis=1) == calibration.targets).mean()),
            training_seconds=stored.seconds,
            megabytes=sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6,
            folder=folder.relative_to(work).as_posix(),
            facts=stored.facts,
        )
        write_json(path, result)
        log.info("%s, %s: %.3f after %.0f s", table, name, result.test.accuracy, stored.seconds)

    def score_finished() -> None:
        for position, (name, part) in enumerate(parts.items()):
            path = result_path(work / "results", position)
            if not path.exists() and all(map(store.has, part.leaves())):
                with failing_alone(name):
                    score_row(position, name, part, path)

    if "train" in options.steps:
        leaves = dict.fromkeys(
            leaf for part in parts.values() for leaf in part.leaves() if not store.has(leaf)
        )
        with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
            training = {pool.submit(store.get, leaf): leaf for leaf in leaves}
            for finished in as_completed(training):
                with failing_alone(training[finished]):
                    finished.result()
                score_finished()
    score_finished()


def messages_a_second(model: Model, messages: Sequence[Message]) -> float:
    """From text to probabilities, on the first batch that is large enough to time."""
    model.predict(messages[:4])
    size = 16
    while True:
        batch = list(islice(cycle(messages), size))
        started = time.perf_counter()
        model.predict(batch)
        seconds = time.perf_counter() - started
        if seconds >= TIMED_SECONDS or size >= LARGEST_BATCH:
            break
        size = min(size * 4, LARGEST_BATCH)
    started = time.perf_counter()  # again, since a GPU prepares for each new size
    model.predict(batch)
    return size / min(seconds, time.perf_counter() - started)


def time_rows(options: argparse.Namespace) -> None:
    """The tables take turns, so that a run which is cut short has the first rows of each."""
    hardware = Hardware(options.device, CPU_THREADS)
    messages = {}
    for table in options.tables:
        test = [row.message for row in read(table, "test", options)]
        messages[table] = random.Random(0).sample(test, len(test))
    rows = [
        (row, table) for table in options.tables for row in read_results(options.work / table / "results")
    ]
    for row, table in sorted(rows, key=lambda pair: pair[0].position):
        path = result_path(options.work / table / "results", row.position, hardware.name)
        if not path.exists():
            with failing_alone(row.name):
                model = load_model(options.work / table / row.folder, hardware)
                write_json(path, messages_a_second(model, messages[table]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--work", type=Path, default=Path("var/benchmarks"))
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--jobs", type=int, default=1, help="members to train at once")
    parser.add_argument("--rows", type=int, help="use about this many rows of each file")
    parser.add_argument("--steps", nargs="*", choices=STEPS, default=STEPS, help="none: only print")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)

    if {"train", "score"} & set(options.steps):
        for table in options.tables:
            measure(table, options)
    if "time" in options.steps:
        time_rows(options)
    for table in options.tables:
        content = markdown(table, options.work / table / "results")
        print(f"### {table}\n\n{content}\n")


if __name__ == "__main__":
    main()
