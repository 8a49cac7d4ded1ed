"""What every request passes through: the session, the role, the check on forms, and errors as pages."""

import hmac
import logging
from collections.abc import Awaitable, Callable
from typing import Literal

from aiohttp import web
from redis import RedisError

from schemas.console import Role
from schemas.errors import PaidanError
from worker.console.visit import (
    LANGUAGE_COOKIE,
    SESSION_COOKIE,
    SIGN_IN_COOKIE,
    Refusal,
    Site,
    Visit,
    redirect,
)
from worker.console.wording import LANGUAGES, Wording
from worker.state.redis import DAY, redis_failure

log = logging.getLogger(__name__)

Page = Callable[[Visit], Awaitable[web.Response]]
Access = Role | Literal["anyone"]

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    kept = request.path.startswith("/static/") and response.status < 400
    response.headers.update(HEADERS | {"Cache-Control": f"max-age={365 * DAY}" if kept else "no-store"})


def _language(request: web.Request) -> str:
    preferred = request.headers.get("Accept-Language", "")[:2].lower()
    choices = (request.query.get("language"), request.cookies.get(LANGUAGE_COOKIE), preferred)
    return next((each for each in choices if each in LANGUAGES), LANGUAGES[0])


async def _read_form(visit: Visit) -> None:
    request = visit.request
    # A cookie also goes to this port from a page on any other port of the same host.
    if request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        raise Refusal(403, "error.forged")
    if request.content_type != "application/x-www-form-urlencoded":
        raise Refusal(415, "error.form")
    try:
        visit.form = {name: str(value) for name, value in (await request.post()).items()}
    except web.HTTPRequestEntityTooLarge:
        raise Refusal(413, "error.too_large") from None
    except (ValueError, LookupError):
        raise Refusal(400, "error.form") from None
    if not (visit.token and hmac.compare_digest(visit.form.get("csrf", "").encode(), visit.csrf.encode())):
        raise Refusal(403, "error.forged")


async def _admit(visit: Visit, page: Page, access: Access) -> web.Response:
    request = visit.request
    visit.token = request.cookies.get(SIGN_IN_COOKIE if access == "anyone" else SESSION_COOKIE, "")
    if access != "anyone":
        visit.account = await visit.site.sessions.account(visit.token)
        if not visit.account:
            if request.method == "GET":
                return redirect("/sign-in")
            raise Refusal(403, "error.signed_out")
    if access == "operator" and not visit.is_operator:
        raise Refusal(403, "error.operators_only")
    if (stream := request.match_info.get("stream", visit.office.name)) not in visit.site.offices:
        raise Refusal(404, "error.missing")
    visit.office = visit.site.offices[stream]
    if request.method == "POST":
        await _read_form(visit)
    return await page(visit)


def guarded(site: Site, page: Page, access: Access) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def handle(request: web.Request) -> web.Response:
        visit = Visit(site, request, Wording(_language(request)), next(iter(site.offices.values())))
        words = visit.words
        try:
            response = await _admit(visit, page, access)
        except Refusal as refusal:
            response = visit.render("error", refusal.status, problem=words(refusal.key, *refusal.values))
        except RedisError as error:
            response = visit.render(
                "error", 503, problem=words.sentence(str(redis_failure(site.config, error)))
            )
        except PaidanError as error:
            response = visit.render("error", 409, problem=words.sentence(str(error)))
        except Exception:
            log.exception("a console page failed", extra={"page": page.__module__})
            response = visit.render("error", 500, problem=words("error.unexpected"))
        if visit.asked("language") in LANGUAGES:
            visit.set_cookie(response, LANGUAGE_COOKIE, words.language, max_age=365 * DAY)
        return response

    return handle
