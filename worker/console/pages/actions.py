"""The record of who did what, the latest first."""

import asyncio
from itertools import islice

from aiohttp import web

from worker.console.request import Request

PAGE_SIZE = 100


async def show(request: Request) -> web.Response:
    log, start, sought = request.app.actions, request.number("start"), request.query("find").strip()
    days = await asyncio.to_thread(log.days)
    chosen = [day for day in days if str(day) == request.query("day")]
    # Each stream's model folder may have a key of its own.
    forms = {form for stream in request.app.streams.values() for form in stream.folder.ids.forms(sought)}
    found = (action for day in chosen or days for action in log.read(day, forms))
    actions = await asyncio.to_thread(list, islice(found, start, start + PAGE_SIZE + 1))
    return await request.page(
        "actions", actions=actions, days=days, sought=sought, start=start, size=PAGE_SIZE
    )
