"""Rising issues, and the messages of one."""

import time

from aiohttp import web

from worker.console.request import Request, redirect

PAGE_SIZE = 50
FRESH_TICKS = 30  # of sidecar.interval_seconds


async def show(request: Request) -> web.Response:
    stream, by_size, start = request.stream, request.query("by") == "size", request.number("start")
    found, finding = await stream.recent.issues(), stream.finding_issues
    fresh_for = request.app.config.sidecar.interval_seconds * (FRESH_TICKS if found and found.issues else 1)
    if stream.recent.seconds and (not found or time.time() - found.time > fresh_for):
        await finding.refresh()
    issues = found.issues if found else ()
    ranked = sorted(issues, key=lambda each: len(each.ids) if by_size else each.rise, reverse=True)
    shown = ranked[start : start + PAGE_SIZE]
    typical = await stream.recent.find([id for each in shown for id in each.ids[:2]])
    with_rows = [(each, [typical[id] for id in each.ids[:2] if id in typical]) for each in shown]
    return await request.page(
        "rising",
        found=found,
        issues=[(issue, rows) for issue, rows in with_rows if rows],
        by_size=by_size,
        start=start,
        size=PAGE_SIZE,
        busy=finding.busy,
        failure=finding.failure,
    )


async def show_issue(request: Request) -> web.Response:
    """An issue is named by one of its messages, since the clusters are found anew every few minutes."""
    stream, id, start = request.stream, request.query("id"), request.number("start")
    found = await stream.recent.issues()
    if not (issue := next((each for each in (found.issues if found else ()) if id in each.ids), None)):
        return redirect(request.url("rising"))
    ids = issue.ids[start : start + PAGE_SIZE]
    return await request.page(
        "issue",
        issue=issue,
        found=found,
        rows=list((await stream.recent.find(ids)).values()),
        typical=(await stream.recent.find([id])).get(id),
        waiting=await stream.desks["review"].among_waiting(ids),
        start=start,
        size=PAGE_SIZE,
    )
