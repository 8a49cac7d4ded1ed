"""Rising issues, and the messages of one."""

import time

from aiohttp import web

from worker.console.visit import Visit, redirect

A_PAGE = 50
FRESH_TICKS = 30  # of sidecar.interval_seconds


async def show(visit: Visit) -> web.Response:
    office, by_size, start = visit.office, visit.asked("by") == "size", visit.number("start")
    found, finding = await office.recent.issues(), office.finding_issues
    fresh_for = visit.site.config.sidecar.interval_seconds * (FRESH_TICKS if found and found.issues else 1)
    if office.recent.seconds and (not found or time.time() - found.time > fresh_for):
        await finding.refresh()
    issues = sorted(
        found.issues if found else (), key=lambda each: -(len(each.ids) if by_size else each.rise)
    )
    shown = issues[start : start + A_PAGE]
    typical = await office.recent.find([id for each in shown for id in each.ids[:2]])
    return await visit.page(
        "rising",
        found=found,
        issues=[
            (each, rows) for each in shown if (rows := [typical[i] for i in each.ids[:2] if i in typical])
        ],
        by_size=by_size,
        start=start,
        size=A_PAGE,
        busy=finding.busy,
        failure=finding.failure,
    )


async def show_issue(visit: Visit) -> web.Response:
    """An issue is named by one of its messages, since the clusters are found anew every few minutes."""
    office, id, start = visit.office, visit.asked("id"), visit.number("start")
    found = await office.recent.issues()
    if not (issue := next((each for each in (found.issues if found else ()) if id in each.ids), None)):
        return redirect(visit.url("rising"))
    ids = issue.ids[start : start + A_PAGE]
    return await visit.page(
        "issue",
        issue=issue,
        found=found,
        rows=list((await office.recent.find(ids)).values()),
        typical=(await office.recent.find([id])).get(id),
        waiting=await office.desks["review"].among_waiting(ids),
        start=start,
        size=A_PAGE,
    )
