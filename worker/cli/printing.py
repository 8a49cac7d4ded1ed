"""What several commands print."""

import shlex
import sys
from pathlib import Path

from rich.console import Console
from rich.table import Table

from models.store.folder import ModelFolder
from models.store.reports import RunReports
from schemas.manifest import Metrics
from schemas.stored import RunReport
from worker.cli.terminal import printable

EXIT_CODES = {"promoted": 0, "unchanged": 0, "refused": 3, "manual": 4}
_HEADLINES = {
    "running": "The retraining is still running.",
    "promoted": "The gate promoted {}.",
    "refused": "The gate refused {}.",
    "manual": "The gate leaves {} for a person to promote.",
    "unchanged": "No version was trained.",
    "failed": "The retraining failed. The current version goes on serving.",
}


def print_run(report: RunReport, folder: Path) -> None:
    lines = [_HEADLINES[report.outcome].format(report.version)]
    lines += [f"  {line}" for line in (*report.reasons, *report.notes)]
    lines += [
        f"  Against {each.version} ({each.role}) on {each.rows:,} rows: "
        f"accuracy {each.before.accuracy:.1%} to {each.after.accuracy:.1%}, "
        f"dispatched {each.before.auto_share:.1%} to {each.after.auto_share:.1%}"
        for each in report.comparisons
    ]
    if report.outcome in ("refused", "manual"):
        command = shlex.join(["paidan", "model", "promote", str(folder), str(report.version)])
        lines.append(f"To serve it{' anyway' if report.outcome == 'refused' else ''}: {command}")
    lines.append(f"Report: {RunReports(ModelFolder(folder)).path(report.run)}")
    print("\n".join(map(printable, lines)))


def print_table(header: list[str], rows: list[list[str]]) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    width = None if sys.stdout.isatty() else 200  # a file or a pipe has no edge to wrap at
    Console(width=width, markup=False, emoji=False, highlight=False).print(table)


def headline(metrics: Metrics) -> str:
    dispatch = "everything goes to review"
    if metrics.auto_accuracy is not None:
        share, accuracy = metrics.auto_share, metrics.auto_accuracy
        dispatch = f"{share:.1%} dispatched automatically, at {accuracy:.1%} accuracy"
    if metrics.parent_share:
        dispatch += f" ({metrics.parent_share:.1%} to a parent)"
    escalated = f"; {metrics.escalated_share:.0%} escalated" if metrics.escalated_share else ""
    return (
        f"{metrics.rows:,} rows: accuracy {metrics.accuracy:.1%}, macro-F1 {metrics.macro_f1:.3f}; "
        f"{dispatch}{escalated}"
    )
