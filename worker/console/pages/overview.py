"""Whether the system is well."""

import asyncio
from contextlib import suppress

from aiohttp import web

from schemas.errors import PaidanError
from worker.console.chart import chart
from worker.console.request import Request
from worker.state.overview import AUDIT_DAYS
from worker.state.traffic import WEEK_HOURS


async def show(request: Request) -> web.Response:
    stream, week = request.stream, request.query("span") == "week"
    await asyncio.gather(stream.figures.refresh(), stream.status.refresh())
    hours, hours_a_bar = (WEEK_HOURS, 6) if week else (24, 1)
    figures = stream.figures.value
    version, manifest = stream.folder.current(), None
    with suppress(PaidanError):  # the way to a rollback leads through this page
        manifest = stream.folder.manifest(version)
    return await request.page(
        "overview",
        week=week,
        chart=figures and chart(figures.hours[-hours:], figures.traffic[-hours:], hours_a_bar),
        overview=figures and figures.overview,
        status=stream.status.value,
        version=version,
        manifest=manifest,
        failures=[each.failure for each in (stream.figures, stream.status) if each.failure],
        audit_days=AUDIT_DAYS,
        refresh=1 if any(each.busy for each in (stream.figures, stream.status)) else 10,
    )
