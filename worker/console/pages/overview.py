"""Whether the system is well."""

import asyncio
from contextlib import suppress

from aiohttp import web

from schemas.errors import PaidanError
from worker.console.chart import chart
from worker.console.visit import Visit
from worker.state.overview import AUDIT_DAYS
from worker.state.traffic import WEEK_HOURS


async def show(visit: Visit) -> web.Response:
    office, week = visit.office, visit.asked("span") == "week"
    await asyncio.gather(office.figures.refresh(), office.status.refresh())
    hours, hours_a_bar = (WEEK_HOURS, 6) if week else (24, 1)
    figures = office.figures.value
    version, manifest = office.folder.current(), None
    with suppress(PaidanError):  # the way to a rollback leads through this page
        manifest = office.folder.manifest(version)
    return await visit.page(
        "overview",
        week=week,
        chart=figures and chart(figures.hours[-hours:], figures.traffic[-hours:], hours_a_bar),
        overview=figures and figures.overview,
        status=office.status.value,
        version=version,
        manifest=manifest,
        failures=[each.failure for each in (office.figures, office.status) if each.failure],
        audit_days=AUDIT_DAYS,
        refresh=1 if any(each.busy for each in (office.figures, office.status)) else 10,
    )
