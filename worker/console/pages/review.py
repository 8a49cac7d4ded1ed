"""The desk, where a person settles a message from review or labels one from the audit sample."""

from typing import cast, get_args

from aiohttp import web

from models.text.masking import masked_id
from schemas.console import Card, Choice, Deed
from schemas.corrections import MAX_REVISION
from schemas.records import Closure
from worker.console.visit import Refusal, Visit, redirect
from worker.state.audits import AuditSample
from worker.state.desk import Desk, Kind

LATEST, A_PAGE = 6, 50


def _desk(visit: Visit) -> Desk:
    return visit.office.desks[cast(Kind, visit.request.match_info["kind"])]


async def _own_choice(visit: Visit, desk: Desk, id: str) -> tuple[Card, Choice] | None:
    """One that this person has sent, and can still replace."""
    choice, cards = (await desk.choices([id])).get(id), await desk.cards([id])
    theirs = choice and choice.by == visit.name and choice.state in ("sending", "sent")
    return (cards[0], choice) if cards and choice and theirs else None


async def show(visit: Visit) -> web.Response:
    desk, wanted = _desk(visit), visit.asked("id")
    card, earlier, revision = None, None, 0
    if held := await desk.take(visit.visitor, wanted):
        card, revision = held.card, held.ticket.revision
        if desk.kind == "audit":
            await AuditSample(desk.client, desk.config, desk.name).pin([card.id])
    elif wanted:
        if not (own := await _own_choice(visit, desk, wanted)):
            return redirect(visit.url(desk.kind, missed="open"))
        card, earlier = own
        revision = earlier.revision
    ids, chosen = await desk.chosen_by(visit.name, LATEST)
    choices = await desk.choices(ids)
    labels = visit.office.labels(desk.kind)
    return await visit.page(
        "desk",
        kind=desk.kind,
        card=card,
        revision=revision,
        earlier=earlier,
        labels=labels,
        candidates=[each for each in card.candidates if each.label in labels][:3] if card else [],
        closures=get_args(Closure) if desk.kind == "review" else (),
        latest=[(each, choices[each.id]) for each in await desk.cards(ids) if each.id in choices],
        chosen=chosen,
    )


async def choose(visit: Visit) -> web.Response:
    desk, id, revision = _desk(visit), visit.asked("id"), visit.number("revision") + 1
    label, closed = visit.form.get("label", ""), visit.form.get("closed", "")
    closes = desk.kind == "review" and closed in get_args(Closure) and not label
    if not (closes or (label in visit.office.labels(desk.kind) and not closed)) or revision >= MAX_REVISION:
        raise Refusal(400, "error.choice")
    choice = Choice(revision=revision, by=visit.name, label=label, closed=closed)
    if not await desk.choose(visit.visitor, id, choice):
        return redirect(visit.url(desk.kind, missed="choose"))
    deed: Deed = "audit" if desk.kind == "audit" else "close" if closed else "route"
    await visit.record(deed, id, label or closed)
    return redirect(visit.url(desk.kind))


async def undo(visit: Visit) -> web.Response:
    """If it has left already, the same page offers to replace it."""
    desk, id = _desk(visit), visit.asked("id")
    if await desk.undo(visit.visitor, id, visit.name):
        await visit.record("undo", id)
    return redirect(visit.url(desk.kind, id=id))


async def skip(visit: Visit) -> web.Response:
    desk, id = _desk(visit), visit.asked("id")
    if await desk.among_waiting([id]):
        await desk.skip(visit.visitor, id)
        await visit.record("skip", id)
    return redirect(visit.url(desk.kind))


async def unskip(visit: Visit) -> web.Response:
    await _desk(visit).unskip(visit.visitor)
    return redirect(visit.url(_desk(visit).kind))


async def hold(visit: Visit) -> web.Response:
    """The page calls this for as long as someone is reading."""
    held = visit.asked("id") and await _desk(visit).take(visit.visitor, visit.asked("id"))
    return web.Response(status=204 if held else 409)


async def waiting(visit: Visit) -> web.Response:
    desk, start, sought = visit.office.desks["review"], visit.number("start"), visit.asked("find").strip()
    ids = (
        list(await desk.among_waiting([sought, masked_id(sought)]))
        if sought
        else await desk.waiting(start, A_PAGE)
    )
    return await visit.page(
        "waiting",
        cards=await desk.cards(ids),
        held=await desk.held_by_others(visit.visitor, ids),
        start=start,
        size=A_PAGE,
        sought=sought,
    )
