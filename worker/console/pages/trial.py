"""Try it: the decision on a pasted message, which is neither published nor stored. And any page's phrases."""

from functools import partial

import msgspec
from aiohttp import web

from models.text.masking import masked
from schemas.config.stream import Stream
from schemas.errors import PaidanError
from schemas.inputs import Input, decode_input
from schemas.message import Message
from schemas.raw_json import top_level
from schemas.records import BadRecord, encode
from schemas.translatable import translatable
from worker.console import explaining
from worker.console.request import Request


async def show(request: Request) -> web.Response:
    return await request.page("try", routed=None, problem="")


def _input(form: dict[str, str], stream: Stream) -> Input:
    try:
        fields = top_level((form.get("fields", "").strip() or "{}").encode())
    except (msgspec.DecodeError, RecursionError):
        raise PaidanError(translatable("bad_fields", "The other fields must be one JSON object.")) from None
    words = {stream.fields.title: form.get("title", ""), stream.fields.text: form.get("text", "")}
    try:
        return decode_input(encode({**fields, **words}), stream.fields.names, stream.max_bytes)
    except BadRecord as problem:
        raise _explained(problem) from None


def _explained(problem: BadRecord) -> PaidanError:
    if problem.cause == "no_text":
        return PaidanError(translatable("no_text", "Give a title or a text."))
    return PaidanError(
        translatable("dead_letter", "This would be a dead letter: {problem}.", problem=str(problem))
    )


async def decide(request: Request) -> web.Response:
    name, settings = request.stream.name, request.stream.settings
    try:
        input = _input(request.form, settings)
        outcome = await request.app.model.run(partial(explaining.routed, name, settings, input))
        if isinstance(outcome, BadRecord):
            raise _explained(outcome)
    except PaidanError as error:  # on the same page, which keeps what was pasted
        return await request.page("try", routed=None, problem=error.text)
    await request.record("try")
    routed, *copies = outcome
    threshold = request.stream.folder.manifest(routed.model).review_below
    return await request.page(
        "try", routed=routed, copies=copies, message=masked(input.message), threshold=threshold, problem=""
    )


async def phrases(request: Request) -> web.Response:
    """Pages ask for these once they are shown, because BERT alone takes seconds to find them."""
    stream, form = request.stream.settings, request.form
    message = Message(form.get("text", ""), form.get("title", ""))
    work = partial(explaining.phrases, stream.model, stream.rename, message, form.get("label", ""))
    return web.json_response(await request.app.model.run(work, lambda: request.http.transport is not None))
