"""Trains from a register instead of labels.

    python -m benchmarks.no_labels DATA first-day
    python -m benchmarks.no_labels DATA growth
    python -m benchmarks.no_labels DATA new-unit

DATA holds departments.csv, and few-labelled, few-unlabelled, unlabelled, train and test, each as .jsonl.gz.
`--score few-labelled` scores on rows that are not the test's, to choose on.
"""

import argparse
import random
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from models.classifier import Classifier
from models.store.folder import ModelFolder
from schemas.config import parse_config
from schemas.recipe import LinearSettings, Recipe
from schemas.register import NO_REGISTER, Department, Register
from schemas.stored import RunReport, StoredRow
from training.data.shares import Labelled, TrainingData
from training.evaluation.metrics import score
from training.reading.register import read_register
from training.retrain import retrain
from training.train import train
from training.version import train_version
from worker.cli.init import config_table
from worker.stream.promotion import route_check

BY = "benchmark"
# By each retraining, people have labelled this many messages. A quarter of them are audits.
LABELLED_SO_FAR = (20, 100, 300, 1_200, 3_000)


class Benchmark:
    def __init__(self, data: Path, scored: str) -> None:
        self.data = data
        self.register = read_register(data / "departments.csv")
        self.names = Register(tuple(Department(unit.name) for unit in self.register))
        self.scored = self.labelled(scored)

    def path(self, name: str) -> Path:
        return self.data / f"{name}.jsonl.gz"

    def labelled(self, name: str) -> list[Labelled]:
        return list(TrainingData.read([self.path(name)]).labelled)

    def hidden_labels(self) -> list[Labelled]:
        """The rows of few-unlabelled, with their labels, shuffled."""
        given = {row.id for row in self.labelled("few-labelled")}
        rows = [row for row in self.labelled("train") if row.id not in given]
        return random.Random(0).sample(rows, len(rows))

    @contextmanager
    def trained(self, data: TrainingData) -> Iterator[Classifier]:
        """Without topics, which the first day has no use for, and which make many trainings slow."""
        with tempfile.TemporaryDirectory() as folder:
            train_version(data, Path(folder), Recipe(LinearSettings(topics=0)), "fast", "auto")
            yield Classifier.open(Path(folder))

    def first_day(self) -> None:
        print("| Register | Unlabelled messages | Accuracy | In the first three | Off-topic |")
        for register, files in [
            *((self.register, files) for files in ([], ["few-unlabelled"], ["train"], ["unlabelled"])),
            *((self.names, files) for files in ([], ["few-unlabelled"])),
        ]:
            messages = TrainingData.read([], [self.path(name) for name in files]).unlabelled
            with self.trained(TrainingData([], unlabelled=messages, register=register)) as classifier:
                decided = classifier.decide([row.message for row in self.scored])
            metrics = score(decided, [row.label for row in self.scored])
            off_topic = metrics.review_reasons.get("off_topic", 0) / metrics.rows
            given = "Names" if register is self.names else "Duties"
            show(given, files[0] if files else "None", metrics.accuracy, metrics.top3_accuracy, off_topic)

    def growth(self) -> None:
        """Where the gate asks for a person, it promotes."""
        print("| Labels | The gate | Accuracy | In the first three | Dispatched | Their accuracy |")
        people = [
            StoredRow(
                id=row.id, message=row.message, label=row.label, origin="correction" if n % 4 else "audit"
            )
            for n, row in enumerate(self.hidden_labels())
        ]
        with tempfile.TemporaryDirectory() as scratch:
            model = Path(scratch, "model")
            unlabelled, departments = [self.path("few-unlabelled")], self.data / "departments.csv"
            train([], model, "fast", unlabelled=unlabelled, departments=departments)
            config = parse_config(config_table(model, "localhost", "messages", "in"), model / "paidan.toml")
            for count in LABELLED_SO_FAR:
                report = RunReport(run=str(count), started=0, by=BY)
                report = retrain(config, "messages", report, people[:count], [], route_check(model, config))
                if report.outcome == "manual":
                    ModelFolder(model).promote(str(report.version), BY)
                classifier = Classifier.open(model, version=report.version)
                decided = classifier.decide([row.message for row in self.scored])
                metrics = score(decided, [row.label for row in self.scored])
                verdict = " ".join([report.outcome, *map(str, report.reasons)])
                dispatch = metrics.auto_share, metrics.auto_accuracy
                show(count, verdict, metrics.accuracy, metrics.top3_accuracy, *dispatch)

    def new_unit(self) -> None:
        """Each department in turn loses its labels. The figures are means over the departments."""
        print("| It has | First | In the first three | Dispatched | Others' accuracy | Others dispatched |")
        rows = self.hidden_labels()
        labelled, messages = rows[: len(rows) // 2], [row.message for row in rows[len(rows) // 2 :]]
        for name, register, unlabelled in [
            ("Nothing", NO_REGISTER, []),
            ("A name", self.names, []),
            ("Duties", self.register, []),
            ("A name, with unlabelled messages", self.names, messages),
            ("Duties, with unlabelled messages", self.register, messages),
        ]:
            figures = []
            for unit in self.register:
                others = [row for row in labelled if row.label != unit.name]
                with self.trained(TrainingData(others, [], unlabelled, register)) as classifier:
                    figures.append(new_and_others(classifier, self.scored, unit.name))
            show(name, *np.mean(figures, axis=0))


def new_and_others(classifier: Classifier, rows: Sequence[Labelled], unit: str) -> list[float]:
    new, others = (
        score(classifier.decide([row.message for row in part]), [row.label for row in part])
        for part in ([row for row in rows if row.label == unit], [row for row in rows if row.label != unit])
    )
    return [new.accuracy, new.top3_accuracy or 0, new.auto_share, others.accuracy, others.auto_share]


def show(*cells: object) -> None:
    print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def main() -> None:
    tables = {"first-day": Benchmark.first_day, "growth": Benchmark.growth, "new-unit": Benchmark.new_unit}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--score", default="test")
    arguments = parser.parse_args()
    tables[arguments.table](Benchmark(arguments.data, arguments.score))


if __name__ == "__main__":
    main()
