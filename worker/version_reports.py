"""What `model list` and the gate print."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from models.folder import ModelFolder
from schemas.stored import RunReport
from training.run_reports import RunReports
from worker.reports import print_table
from worker.terminal import printable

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


def version_states(folder: ModelFolder, reports: Iterable[RunReport]) -> dict[str | None, str]:
    """`reports` are oldest first."""
    history = folder.history()
    states: dict[str | None, str] = {each.version: each.outcome for each in reports}
    states |= dict.fromkeys(history.served(), "earlier")
    states |= dict.fromkeys(history.rolled_back(), "rolled back")
    return states | {folder.current(): "current"}


def print_versions(path: Path) -> None:
    folder = ModelFolder(path)
    current, history, reports = folder.current(), folder.history(), RunReports(folder)
    states = version_states(folder, map(reports.read, reports.runs()))
    rows = []
    for manifest in folder.versions():
        gate = manifest.metrics.get("gate")
        scores = [f"{gate.accuracy:.1%}", f"{gate.auto_share:.1%}"] if gate else ["", ""]
        size = f"{sum(manifest.rows.values()):,}"
        rows.append([manifest.version, manifest.recipe_name, size, *scores, states.get(manifest.version, "")])
    print_table(["Version", "Recipe", "Rows", "Gate accuracy", "Dispatched", ""], rows)
    if current not in [row[0] for row in rows]:
        print(
            printable(
                f"The current version, {current}, is missing or damaged. Roll back, or promote another."
            )
        )
    print()
    for move in history.moves:
        print(printable(f"{move.time}  {move.action:8}  {move.version}  by {move.by}"))
