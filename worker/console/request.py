"""One request to the console: who is asking, in which language, and the means to answer."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any

import jinja2
from aiohttp import web
from yarl import URL

from models.text.clusters import headline
from schemas.config import Config
from schemas.console import Account, ActionKind
from training.evaluation.figures import percent
from worker.console.accounts import Accounts
from worker.console.background import BackgroundProcess
from worker.console.sessions import Sessions, derived
from worker.console.stream_state import StreamState
from worker.console.wording import Wording, clock
from worker.state.actions import ActionLog

STATIC = Path(__file__).with_name("static")
SESSION_COOKIE, SIGN_IN_COOKIE, LANGUAGE_COOKIE = "paidan-session", "paidan-sign-in", "paidan-language"


@cache
def _static(name: str) -> str:
    """The address changes with the file, so a browser can keep it."""
    return f"/static/{name}?{blake2b((STATIC / name).read_bytes(), digest_size=6).hexdigest()}"


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {"clock": clock, "percent": percent, "number": "{:,}".format, "headline": headline}
TEMPLATES.globals["static"] = _static


class HttpError(Exception):
    def __init__(self, status: int, key: str, *values: object) -> None:
        self.status, self.key, self.values = status, key, values


@dataclass(frozen=True)
class ConsoleApp:
    config: Config
    streams: dict[str, StreamState]
    accounts: Accounts
    sessions: Sessions
    actions: ActionLog
    model: BackgroundProcess
    failing: Callable[[], list[str]]


@dataclass
class Request:
    app: ConsoleApp
    http: web.Request
    words: Wording
    stream: StreamState  # the first stream's, on a page that belongs to none
    token: str = ""
    account: Account | None = None
    form: dict[str, str] = field(default_factory=dict)

    @property
    def user(self) -> str:
        return self.account.name if self.account else ""

    @property
    def is_operator(self) -> bool:
        return bool(self.account and self.account.role == "operator")

    @property
    def session_id(self) -> str:
        return derived(self.token, "visitor")

    @property
    def csrf(self) -> str:
        return derived(self.token, "csrf")

    def query(self, name: str) -> str:
        return self.http.query.get(name, "")

    def number(self, name: str) -> int:
        if not (digits := self.query(name) or "0").isdecimal() or len(digits) > 10:
            raise HttpError(400, "error.number", name)
        return int(digits)

    def url(self, page: str, stream: str = "", **parameters: Any) -> str:
        """Ids travel in the query and never in a form, where a browser would rewrite their line breaks."""
        address = URL("/streams") / (stream or self.stream.name) / page
        return str(address.with_query({name: value for name, value in parameters.items() if value}))

    def here(self, **parameters: Any) -> str:
        return str(self.http.rel_url.update_query(parameters))

    async def record(self, action: ActionKind, message: str = "", detail: str = "", by: str = "") -> None:
        stream = self.http.match_info.get("stream", "")
        await asyncio.to_thread(self.app.actions.add, by or self.user, action, stream, message, detail)

    async def page(self, template: str, **values: object) -> web.Response:
        counts = {kind: await desk.counts() for kind, desk in self.stream.desks.items()}
        return self.render(template, 200, counts=counts, **values)

    def render(self, template: str, status: int = 200, /, **values: object) -> web.Response:
        html = TEMPLATES.get_template(f"{template}.html").render(request=self, t=self.words, **values)
        return web.Response(text=html, status=status, content_type="text/html")

    def set_cookie(self, response: web.StreamResponse, name: str, value: str, **more: Any) -> None:
        headers = self.http.headers
        secure = headers.get("Origin", "").startswith("https:") or headers.get("X-Forwarded-Proto") == "https"
        response.set_cookie(name, value, httponly=True, samesite="Lax", secure=secure, **more)


def redirect(address: str) -> web.Response:
    return web.Response(status=303, headers={"Location": address})
