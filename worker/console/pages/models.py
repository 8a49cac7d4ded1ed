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
from worker.console.request import HttpError, Request, redirect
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


async def show(request: Request) -> web.Response:
    return await request.page("models", **await asyncio.to_thread(_read_folder, request.stream.folder))


async def show_run(request: Request) -> web.Response:
    reports, run = RunReports(request.stream.folder), request.query("run")
    if run not in reports.runs():
        raise HttpError(404, "error.missing")
    return await request.page("run", report=reports.read(run), progress=progress_in(reports.log_path(run)))


async def retrain(request: Request) -> web.Response:
    run = await asyncio.to_thread(request.stream.retrain, request.user)
    await request.record("retrain", detail=run)
    return redirect(request.url("models"))


def _as_it_was_shown(request: Request) -> Check:
    """A second click, or a page left open, must not go back two versions or undo someone else's move."""
    folder = request.stream.folder

    def check(manifest: Manifest) -> None:
        if folder.current() != request.query("current"):
            raise PaidanError(f"{folder.current()} became current after that page was shown. Look again.")
        route_check(folder.path, request.app.config)(manifest)

    return check


async def promote(request: Request) -> web.Response:
    folder, version = request.stream.folder, request.query("version")
    if version not in [each.version for each in await asyncio.to_thread(folder.versions)]:
        raise HttpError(404, "error.missing")
    await asyncio.to_thread(folder.promote, version, request.user, _as_it_was_shown(request))
    await request.record("promote", detail=version)
    return redirect(request.url("models"))


async def rollback(request: Request) -> web.Response:
    version = await asyncio.to_thread(request.stream.folder.rollback, request.user, _as_it_was_shown(request))
    await request.record("rollback", detail=version)
    return redirect(request.url("models"))
