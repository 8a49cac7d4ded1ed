"""Versions and their gate reports, and an operator's three actions. Files are read on a thread."""

import asyncio
import re
from pathlib import Path
from typing import Any

from aiohttp import web

from models.store.folder import Check, ModelFolder
from models.store.reports import RunReports, version_states
from schemas.errors import PaidanError
from schemas.manifest import Manifest
from worker.console.visit import Refusal, Visit, redirect
from worker.stream.promotion import route_check

RUNS, MOVES, LOG_LINES = 10, 10, 12
_BAR = re.compile(r"(?P<step>.+?): +(?P<percent>\d+)%\|.*<(?P<left>[\d:?]+)")


def progress_in(log: Path) -> dict[str, Any]:
    """The last lines of a run's log, each as a terminal would have left it, and the bar that is moving."""
    text = log.read_bytes()[-50_000:].decode(errors="replace") if log.exists() else ""
    lines = [line for each in text.split("\n") if (line := each.rstrip().rpartition("\r")[2])]
    bar = _BAR.match(lines[-1]) if lines else None
    return {"lines": lines[-LOG_LINES:], "bar": bar and bar.groupdict()}


def _read_folder(folder: ModelFolder) -> dict[str, Any]:
    store = RunReports(folder)
    reports = [store.read(run) for run in store.runs()]
    running = next((each for each in reports if each.outcome == "running"), None)
    return {
        "current": folder.current(),
        "earlier": folder.earlier()[:1],
        "versions": folder.versions()[::-1],
        "states": version_states(folder, reports),
        "judged_in": {each.version: each.run for each in reports},
        "reports": reports[::-1][:RUNS],
        "moves": folder.history().moves[::-1][:MOVES],
        "running": running,
        "progress": running and progress_in(store.log_path(running.run)),
    }


async def show(visit: Visit) -> web.Response:
    return await visit.page("models", **await asyncio.to_thread(_read_folder, visit.office.folder))


async def show_run(visit: Visit) -> web.Response:
    reports, run = RunReports(visit.office.folder), visit.asked("run")
    if run not in reports.runs():
        raise Refusal(404, "error.missing")
    return await visit.page("run", report=reports.read(run), progress=progress_in(reports.log_path(run)))


async def retrain(visit: Visit) -> web.Response:
    run = await asyncio.to_thread(visit.office.retrain, visit.name)
    await visit.record("retrain", detail=run)
    return redirect(visit.url("models"))


def _as_it_was_shown(visit: Visit) -> Check:
    """A second click, or a page left open, must not go back two versions or undo someone else's move."""
    folder = visit.office.folder

    def check(manifest: Manifest) -> None:
        if folder.current() != visit.asked("current"):
            raise PaidanError(f"{folder.current()} became current after that page was shown. Look again.")
        route_check(folder.path, visit.site.config)(manifest)

    return check


async def promote(visit: Visit) -> web.Response:
    folder, version = visit.office.folder, visit.asked("version")
    if version not in [each.version for each in await asyncio.to_thread(folder.versions)]:
        raise Refusal(404, "error.missing")
    await asyncio.to_thread(folder.promote, version, visit.name, _as_it_was_shown(visit))
    await visit.record("promote", detail=version)
    return redirect(visit.url("models"))


async def rollback(visit: Visit) -> web.Response:
    version = await asyncio.to_thread(visit.office.folder.rollback, visit.name, _as_it_was_shown(visit))
    await visit.record("rollback", detail=version)
    return redirect(visit.url("models"))
