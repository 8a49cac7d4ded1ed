"""Trains on the past and dispatches the next year, for each of a dated file's last years.

python -m benchmarks.next_year FILE [--years 3] [--recipe fast]
"""

import argparse
import tempfile
from pathlib import Path

import msgspec

from models.classifier import Classifier
from schemas.message import DATE, Decision
from training.evaluation.evaluate import evaluate
from training.evaluation.metrics import score
from training.reading import Row, read_whole
from training.reading.dates import days_of
from training.train import train


def write(path: Path, rows: list[Row]) -> Path:
    lines = [
        {"title": message.title, "text": message.text, DATE: message.field(DATE), "label": label}
        for message, label in ((row.message, row.label) for row in rows)
    ]
    path.write_bytes(msgspec.json.Encoder().encode_lines(lines))
    return path


def table_row(name: object, trained_on: str, decisions: list[Decision], truth: list[str]) -> str:
    metrics = score(decisions, truth)
    right = "" if metrics.auto_accuracy is None else f"{metrics.auto_accuracy:.1%}"
    figures = f"{metrics.rows:,} | {metrics.accuracy:.3f} | {metrics.auto_share:.1%} | {right}"
    return f"| {name} | {trained_on} | {figures} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--years", type=int, default=3)
    parser.add_argument("--recipe", default="fast")
    options = parser.parse_args()
    rows = read_whole(options.file, labelled=True)
    days = days_of([row.message.field(DATE) for row in rows])
    dated = [(day.year, row) for day, row in zip(days, rows, strict=True) if day]

    print("| Year | Training rows | Rows | Accuracy | Dispatched | Accuracy of those |")
    print("|---|--:|--:|--:|--:|--:|")
    decisions, truth = [], []
    for year in sorted({year for year, _ in dated})[-options.years :]:
        past = [row for its_year, row in dated if its_year < year]
        current = [row for its_year, row in dated if its_year == year]
        with tempfile.TemporaryDirectory() as work:
            train([write(Path(work, "past.jsonl"), past)], Path(work, "model"), options.recipe)
            found = evaluate(Classifier.open(Path(work, "model")), write(Path(work, "next.jsonl"), current))
        print(table_row(year, f"{len(past):,}", [*found.decisions], [*found.truth]), flush=True)
        decisions += found.decisions
        truth += found.truth
    print(table_row("All", "", decisions, truth))


if __name__ == "__main__":
    main()
