"""The record of who did what, the latest first."""

import asyncio
from itertools import islice

from aiohttp import web

from models.text.masking import masked_id
from worker.console.request import Request

PAGE_SIZE = 100


async def show(request: Request) -> web.Response:
    log, start, sought = request.app.actions, request.number("start"), request.query("find").strip()
    days = await asyncio.to_thread(log.days)
    chosen = [day for day in days if str(day) == request.query("day")]
    found = (action for day in chosen or days for action in log.read(day, masked_id(sought)))
    actions = await asyncio.to_thread(list, islice(found, start, start + PAGE_SIZE + 1))
    return await request.page(
        "actions", actions=actions, days=days, sought=sought, start=start, size=PAGE_SIZE
    )
