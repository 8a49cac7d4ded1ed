"""The desk, where a person settles a message from review or labels one from the audit sample."""

from typing import cast, get_args

from aiohttp import web

from models.naming import pooled
from schemas.console import ActionKind, Choice, ReviewCard
from schemas.corrections import MAX_REVISION
from schemas.records import Closure
from schemas.translatable import translatable
from worker.console.request import HttpError, Request, redirect
from worker.state.audits import AuditSample
from worker.state.desk import Desk, Kind

LATEST, PAGE_SIZE = 6, 50
BAD_CHOICE = translatable("bad_choice", "Choose one department that has a route, or one reason to close.")


def _desk(request: Request) -> Desk:
    return request.stream.desks[cast(Kind, request.http.match_info["kind"])]


async def _own_choice(request: Request, desk: Desk, id: str) -> tuple[ReviewCard, Choice] | None:
    """One that this person has sent, and can still replace."""
    choice, cards = (await desk.choices([id])).get(id), await desk.cards([id])
    theirs = choice and choice.by == request.user and choice.state in ("sending", "sent")
    return (cards[0], choice) if cards and choice and theirs else None


async def show(request: Request) -> web.Response:
    desk, wanted = _desk(request), request.query("id")
    card, earlier, revision = None, None, 0
    if held := await desk.take(request.session_id, wanted):
        card, revision = held.card, held.entry.revision
        if desk.kind == "audit":
            await AuditSample(desk.client, desk.config, desk.name).pin([card.id])
    elif wanted:
        if not (own := await _own_choice(request, desk, wanted)):
            return redirect(request.url(desk.kind, missed="open"))
        card, earlier = own
        revision = earlier.revision
    ids, chosen = await desk.chosen_by(request.user, LATEST)
    choices = await desk.choices(ids)
    labels = request.stream.labels(desk.kind)
    # A message may have waited since before its departments were renamed.
    candidates = pooled(card.candidates, request.stream.routes.register.name) if card else ()
    return await request.page(
        "desk",
        kind=desk.kind,
        card=card,
        revision=revision,
        earlier=earlier,
        labels=labels,
        candidates=[each for each in candidates if each.label in labels][:3],
        closures=get_args(Closure) if desk.kind == "review" else (),
        latest=[(each, choices[each.id]) for each in await desk.cards(ids) if each.id in choices],
        chosen=chosen,
    )


async def choose(request: Request) -> web.Response:
    desk, id, revision = _desk(request), request.query("id"), request.number("revision") + 1
    label, closed = request.form.get("label", ""), request.form.get("closed", "")
    closes = desk.kind == "review" and closed in get_args(Closure) and not label
    if not (closes or (label in request.stream.labels(desk.kind) and not closed)) or revision >= MAX_REVISION:
        raise HttpError(400, BAD_CHOICE)
    choice = Choice(revision=revision, by=request.user, label=label, closed=closed)
    if not await desk.choose(request.session_id, id, choice):
        return redirect(request.url(desk.kind, missed="choose"))
    action: ActionKind = "audit" if desk.kind == "audit" else "close" if closed else "route"
    await request.record(action, id, label or closed)
    return redirect(request.url(desk.kind))


async def undo(request: Request) -> web.Response:
    """If it has left already, the same page offers to replace it."""
    desk, id = _desk(request), request.query("id")
    if await desk.undo(request.session_id, id, request.user):
        await request.record("undo", id)
    return redirect(request.url(desk.kind, id=id))


async def skip(request: Request) -> web.Response:
    desk, id = _desk(request), request.query("id")
    if await desk.among_waiting([id]):
        await desk.skip(request.session_id, id)
        await request.record("skip", id)
    return redirect(request.url(desk.kind))


async def unskip(request: Request) -> web.Response:
    await _desk(request).unskip(request.session_id)
    return redirect(request.url(_desk(request).kind))


async def hold(request: Request) -> web.Response:
    """The page calls this for as long as someone is reading."""
    held = request.query("id") and await _desk(request).take(request.session_id, request.query("id"))
    return web.Response(status=204 if held else 409)


async def waiting(request: Request) -> web.Response:
    desk = request.stream.desks["review"]
    start, sought = request.number("start"), request.query("find").strip()
    if sought:
        ids = list(await desk.among_waiting(list(desk.folder.ids.forms(sought))))
    else:
        ids = await desk.waiting(start, PAGE_SIZE)
    return await request.page(
        "waiting",
        cards=await desk.cards(ids),
        held=await desk.held_by_others(request.session_id, ids),
        start=start,
        size=PAGE_SIZE,
        sought=sought,
    )
