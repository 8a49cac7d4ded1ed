"""Versions and their gate reports, and an operator's three actions. Files are read on a thread."""

import asyncio
from pathlib import Path
from typing import Any

from aiohttp import web

from models.store.folder import Check, ModelFolder
from models.store.reports import RunReports, version_states
from schemas.errors import PaidanError
from schemas.manifest import Manifest
from schemas.translatable import translatable
from worker.console.request import NOT_FOUND, HttpError, Request, redirect
from worker.stream.promotion import route_check

RUNS, MOVES, LOG_LINES = 10, 10, 12


def _last_lines(log: Path) -> list[str]:
    """Each as a terminal would have left it: a progress bar writes over its line after a carriage return."""
    text = log.read_bytes()[-50_000:].decode(errors="replace") if log.exists() else ""
    lines = [line.rstrip().split("\r")[-1] for line in text.split("\n") if line.strip()]
    return lines[-LOG_LINES:]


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
        "progress": running and store.progress(running.run),
        "log": running and _last_lines(store.log_path(running.run)),
    }


async def show(request: Request) -> web.Response:
    return await request.page("models", **await asyncio.to_thread(_read_folder, request.stream.folder))


async def show_run(request: Request) -> web.Response:
    reports, run = RunReports(request.stream.folder), request.query("run")
    if run not in reports.runs():
        raise HttpError(404, NOT_FOUND)
    log = _last_lines(reports.log_path(run))
    return await request.page("run", report=reports.read(run), progress=reports.progress(run), log=log)


async def retrain(request: Request) -> web.Response:
    run = await asyncio.to_thread(request.stream.retrain, request.user)
    await request.record("retrain", detail=run)
    return redirect(request.url("models"))


def _as_it_was_shown(request: Request) -> Check:
    """A second click, or a page left open, must not go back two versions or undo someone else's move."""
    folder = request.stream.folder

    def check(manifest: Manifest) -> None:
        if folder.current() != request.query("current"):
            reason = translatable(
                "page_outdated",
                "{version} became current after that page was shown. Look again.",
                version=folder.current(),
            )
            raise PaidanError(reason)
        route_check(folder.path, request.app.config)(manifest)

    return check


async def promote(request: Request) -> web.Response:
    folder, version = request.stream.folder, request.query("version")
    if version not in [each.version for each in await asyncio.to_thread(folder.versions)]:
        raise HttpError(404, NOT_FOUND)
    await asyncio.to_thread(folder.promote, version, request.user, _as_it_was_shown(request))
    await request.record("promote", detail=version)
    return redirect(request.url("models"))


async def rollback(request: Request) -> web.Response:
    version = await asyncio.to_thread(request.stream.folder.rollback, request.user, _as_it_was_shown(request))
    await request.record("rollback", detail=version)
    return redirect(request.url("models"))
