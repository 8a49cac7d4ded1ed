"""What every request passes through: the session, the role, the check on forms, and errors as pages."""

import hmac
import logging
from collections.abc import Awaitable, Callable
from typing import Literal

from aiohttp import web
from redis import RedisError

from schemas.console import Role
from schemas.errors import PaidanError
from schemas.translatable import translatable
from training.wording import LANGUAGE_TAGS, Language
from worker.console.request import (
    LANGUAGE_COOKIE,
    NOT_FOUND,
    SESSION_COOKIE,
    SIGN_IN_COOKIE,
    ConsoleApp,
    HttpError,
    Request,
    redirect,
)
from worker.state.redis import DAY, redis_failure

log = logging.getLogger(__name__)

Page = Callable[[Request], Awaitable[web.Response]]
Access = Role | Literal["anyone"]

FORGED = translatable(
    "forged", "That form did not come from this session's page, so nothing was done. Reload the page."
)
NOT_A_FORM = translatable("not_a_form", "The request is not a form in UTF-8.")
TOO_LARGE = translatable("too_large", "The form is over the limit of 1 MiB.")
SIGNED_OUT = translatable("signed_out", "You are signed out, so nothing was done. Sign in again.")
OPERATORS_ONLY = translatable("operators_only", "Only an operator can change models or read the record.")
UNEXPECTED = translatable("unexpected", "Something unexpected failed. The sidecar's log says where.")

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


async def add_headers(http: web.Request, response: web.StreamResponse) -> None:
    kept = http.path.startswith("/static/") and response.status < 400
    response.headers.update(HEADERS | {"Cache-Control": f"max-age={365 * DAY}" if kept else "no-store"})


def _language(http: web.Request) -> Language:
    preferred = http.headers.get("Accept-Language", "")[:2].lower()
    choices = (http.query.get("language"), http.cookies.get(LANGUAGE_COOKIE), preferred)
    return next((each for each in choices if each in LANGUAGE_TAGS), "en")


async def _read_form(request: Request) -> None:
    # A cookie also goes to this port from a page on any other port of the same host.
    if request.http.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        raise HttpError(403, FORGED)
    if request.http.content_type != "application/x-www-form-urlencoded":
        raise HttpError(415, NOT_A_FORM)
    try:
        request.form = {name: str(value) for name, value in (await request.http.post()).items()}
    except web.HTTPRequestEntityTooLarge:
        raise HttpError(413, TOO_LARGE) from None
    except (ValueError, LookupError):
        raise HttpError(400, NOT_A_FORM) from None
    sent = request.form.get("csrf", "")
    if not (request.token and hmac.compare_digest(sent.encode(), request.csrf.encode())):
        raise HttpError(403, FORGED)


async def _admit(request: Request, page: Page, access: Access) -> web.Response:
    request.token = request.http.cookies.get(SIGN_IN_COOKIE if access == "anyone" else SESSION_COOKIE, "")
    if access != "anyone":
        request.account = await request.app.sessions.account(request.token)
        if not request.account:
            if request.http.method == "GET":
                return redirect("/sign-in")
            raise HttpError(403, SIGNED_OUT)
    if access == "operator" and not request.is_operator:
        raise HttpError(403, OPERATORS_ONLY)
    if (stream := request.http.match_info.get("stream", request.stream.name)) not in request.app.streams:
        raise HttpError(404, NOT_FOUND)
    request.stream = request.app.streams[stream]
    if request.http.method == "POST":
        await _read_form(request)
    return await page(request)


def handler(app: ConsoleApp, page: Page, access: Access) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def handle(http: web.Request) -> web.Response:
        request = Request(app, http, _language(http), next(iter(app.streams.values())))
        try:
            response = await _admit(request, page, access)
        except HttpError as error:
            response = request.render("error", error.status, problem=error.text)
        except RedisError as error:
            response = request.render("error", 503, problem=redis_failure(app.config, error).text)
        except PaidanError as error:
            response = request.render("error", 409, problem=error.text)
        except Exception:
            log.exception("a console page failed", extra={"page": page.__module__})
            response = request.render("error", 500, problem=UNEXPECTED)
        if request.query("language") in LANGUAGE_TAGS:
            request.set_cookie(response, LANGUAGE_COOKIE, request.language, max_age=365 * DAY)
        return response

    return handle
