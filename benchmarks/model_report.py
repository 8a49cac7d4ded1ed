"""A table's results as JSON and as Markdown."""

from pathlib import Path
from typing import Any

import msgspec

from benchmarks.model_tables import TABLES
from models.store.files import read_json
from schemas.manifest import Metrics


class Result(msgspec.Struct, frozen=True):
    position: int
    name: str
    setting: str  # the data and hardware
    test: Metrics
    validation_accuracy: float
    training_seconds: float
    megabytes: float
    folder: str
    facts: dict[str, Any]


def result_path(results: Path, position: int, what: str = "score") -> Path:
    """`what` may also be a device, for the row's speed on it."""
    return results / f"{position:02}.{what}.json"


def read_results(results: Path) -> list[Result]:
    return [read_json(path, Result) for path in sorted(results.glob("*.score.json"))]


def markdown(table: str, results: Path) -> str:
    if not (found := read_results(results)):
        return "Not measured."
    rows = [_cells(result, results, TABLES[table].rare) for result in found]
    lines = [list(rows[0]), ["---"] + ["--:"] * (len(rows[0]) - 1), *(list(row.values()) for row in rows)]
    measured = {result.name for result in found}
    missing = [name for name in TABLES[table].rows("") if name not in measured]
    note = found[0].setting + (f" Not measured: {'; '.join(missing)}." if missing else "")
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + f"\n\n{note}"


def _cells(result: Result, results: Path, rare: str | None) -> dict[str, str]:
    test = result.test
    scores = {"Accuracy": test.accuracy, "Macro-F1": test.macro_f1}
    if rare:
        own, (other,) = test.labels[rare], (each for label, each in test.labels.items() if label != rare)
        scores |= {
            "Specificity": other.recall,
            "Precision": own.precision,
            "Recall": own.recall,
            "F1": own.f1,
        }
    scores["Calibration error"] = test.calibration_error
    cells = {"Model": result.name} | {name: f"{value:.3f}" for name, value in scores.items()}
    for device, name in [("cpu", "CPU"), ("cuda", "GPU")]:
        path = result_path(results, result.position, device)
        cells[f"Messages/s, {name}"] = (
            f"{float(f'{read_json(path, float):.2g}'):,.0f}" if path.exists() else "–"
        )
    return cells | {"Training, s": f"{result.training_seconds:,.0f}", "Size, MB": f"{result.megabytes:,.0f}"}
