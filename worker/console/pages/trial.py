"""Try it: the decision on a pasted message, which is neither published nor stored. And any page's phrases."""

from functools import partial

import msgspec
from aiohttp import web

from schemas.config.stream import Stream
from schemas.errors import PaidanError
from schemas.message import Message
from schemas.records import BadRecord, Input, decode_input, encode, top_level
from worker.console import explaining
from worker.console.visit import Refusal, Visit


async def show(visit: Visit) -> web.Response:
    return await visit.page("try", routed=None, problem="")


def _input(form: dict[str, str], stream: Stream) -> Input:
    try:
        fields = top_level((form.get("fields", "").strip() or "{}").encode())
    except (msgspec.DecodeError, RecursionError):
        raise Refusal(400, "try.bad_fields") from None
    words = {stream.fields.title: form.get("title", ""), stream.fields.text: form.get("text", "")}
    try:
        return decode_input(encode({**fields, **words}), stream.fields.names, stream.max_bytes)
    except BadRecord as problem:
        raise Refusal(400, "try.blank" if problem.cause == "no_text" else "try.unreadable", problem) from None


async def decide(visit: Visit) -> web.Response:
    name, stream = visit.office.name, visit.office.stream
    try:
        input = _input(visit.form, stream)
        routed, *copies = await visit.site.model.run(partial(explaining.routed, name, stream, input))
    except Refusal as refusal:  # on the same page, which keeps what was pasted
        return await visit.page("try", routed=None, problem=visit.words(refusal.key, *refusal.values))
    except PaidanError as error:
        return await visit.page("try", routed=None, problem=visit.words.sentence(str(error)))
    await visit.record("try")
    bar = visit.office.folder.manifest(routed.model).review_below
    return await visit.page("try", routed=routed, copies=copies, message=input.message, bar=bar, problem="")


async def phrases(visit: Visit) -> web.Response:
    """Pages ask for these once they are shown, because BERT alone takes seconds to find them."""
    stream, form = visit.office.stream, visit.form
    message = Message(form.get("text", ""), form.get("title", ""))
    work = partial(explaining.phrases, stream.model, stream.rename, message, form.get("label", ""))
    return web.json_response(await visit.site.model.run(work, lambda: visit.request.transport is not None))
