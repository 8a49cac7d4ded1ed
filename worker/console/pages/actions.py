"""The record of who did what, the latest first."""

import asyncio
from itertools import islice

from aiohttp import web

from models.text.masking import masked_id
from worker.console.visit import Visit

A_PAGE = 100


async def show(visit: Visit) -> web.Response:
    log, start, sought = visit.site.actions, visit.number("start"), visit.asked("find").strip()
    days = await asyncio.to_thread(log.days)
    chosen = [day for day in days if str(day) == visit.asked("day")]
    found = (action for day in chosen or days for action in log.read(day, masked_id(sought)))
    actions = await asyncio.to_thread(list, islice(found, start, start + A_PAGE + 1))
    return await visit.page("actions", actions=actions, days=days, sought=sought, start=start, size=A_PAGE)
