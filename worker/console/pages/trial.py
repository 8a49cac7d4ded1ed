"""Try it: the decision on a pasted message, which is neither published nor stored. And any page's phrases."""

from functools import partial

import msgspec
from aiohttp import web

from schemas.config.stream import Stream
from schemas.errors import PaidanError
from schemas.message import Message
from schemas.records import BadRecord, Input, decode_input, encode, top_level
from worker.console import explaining
from worker.console.request import HttpError, Request


async def show(request: Request) -> web.Response:
    return await request.page("try", routed=None, problem="")


def _input(form: dict[str, str], stream: Stream) -> Input:
    try:
        fields = top_level((form.get("fields", "").strip() or "{}").encode())
    except (msgspec.DecodeError, RecursionError):
        raise HttpError(400, "try.bad_fields") from None
    words = {stream.fields.title: form.get("title", ""), stream.fields.text: form.get("text", "")}
    try:
        return decode_input(encode({**fields, **words}), stream.fields.names, stream.max_bytes)
    except BadRecord as problem:
        raise HttpError(
            400, "try.blank" if problem.cause == "no_text" else "try.unreadable", problem
        ) from None


async def decide(request: Request) -> web.Response:
    name, settings = request.stream.name, request.stream.settings
    try:
        input = _input(request.form, settings)
        routed, *copies = await request.app.model.run(partial(explaining.routed, name, settings, input))
    except HttpError as error:  # on the same page, which keeps what was pasted
        return await request.page("try", routed=None, problem=request.words(error.key, *error.values))
    except PaidanError as error:
        return await request.page("try", routed=None, problem=request.words.sentence(str(error)))
    await request.record("try")
    bar = request.stream.folder.manifest(routed.model).review_below
    return await request.page("try", routed=routed, copies=copies, message=input.message, bar=bar, problem="")


async def phrases(request: Request) -> web.Response:
    """Pages ask for these once they are shown, because BERT alone takes seconds to find them."""
    stream, form = request.stream.settings, request.form
    message = Message(form.get("text", ""), form.get("title", ""))
    work = partial(explaining.phrases, stream.model, stream.rename, message, form.get("label", ""))
    return web.json_response(await request.app.model.run(work, lambda: request.http.transport is not None))
