"""One request to the console: who is asking, in which language, and the means to answer."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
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
from schemas.errors import PaidanError
from schemas.translatable import Text, Translatable, translatable
from training.wording import Language, load_templates, translate
from worker.console.accounts import Accounts
from worker.console.background import BackgroundProcess
from worker.console.sessions import Sessions, derived
from worker.console.stream_state import Retrain, StreamState
from worker.state.actions import ActionLog
from worker.state.redis import DAY, HOUR

STATIC = Path(__file__).with_name("static")
SESSION_COOKIE, SIGN_IN_COOKIE, LANGUAGE_COOKIE = "paidan-session", "paidan-sign-in", "paidan-language"
NOT_FOUND = translatable("not_found", "There is no such stream, version or report.")


def duration(seconds: float) -> Translatable:
    if seconds >= 2 * DAY:
        return translatable("days", "{count:,} days", count=int(seconds // DAY))
    if seconds >= 2 * HOUR:
        return translatable("hours", "{count:,} h", count=int(seconds // HOUR))
    if seconds >= 60:
        return translatable("minutes", "{count:,} min", count=int(seconds // 60))
    return translatable("seconds", "{count:,} s", count=max(0, int(seconds)))


def clock(moment: float | str, pattern: str = "%Y-%m-%d %H:%M") -> str:
    """In the sidecar's time zone."""
    parsed = datetime.fromisoformat(moment) if isinstance(moment, str) else datetime.fromtimestamp(moment)
    return parsed.astimezone().strftime(pattern)


@cache
def _static(name: str) -> str:
    """The address changes with the file, so a browser can keep it."""
    return f"/static/{name}?{blake2b((STATIC / name).read_bytes(), digest_size=6).hexdigest()}"


@cache
def templates(language: Language) -> jinja2.Environment:
    loaded = load_templates(Path(__file__).with_name("templates"), language)
    no_text = translate(translatable("no_text", "(no text)"), language)
    loaded.filters["clock"] = clock
    loaded.filters["headline"] = lambda message: headline(message) or no_text
    loaded.filters["duration"] = lambda seconds: translate(duration(seconds), language)
    loaded.filters["since"] = lambda moment: translate(duration(time.time() - moment), language)
    loaded.globals |= {"static": _static, "names": loaded.get_template("names.html").module}
    return loaded


class HttpError(PaidanError):
    def __init__(self, status: int, text: Text) -> None:
        super().__init__(text)
        self.status = status


class ConsoleApp:
    def __init__(
        self,
        client: Any,
        config: Config,
        retrain: Mapping[str, Retrain],
        failing: Callable[[], Sequence[Text]],
    ) -> None:
        self.config, self.failing = config, failing
        self.accounts, self.actions = Accounts(config.console), ActionLog(config.console)
        self.sessions, self.model = Sessions(client, config), BackgroundProcess()
        clustering = BackgroundProcess(config.learning.niceness)
        self.streams = {
            name: StreamState(client, config, name, retrain[name], clustering) for name in retrain
        }


@dataclass
class Request:
    app: ConsoleApp
    http: web.Request
    language: Language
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
            problem = translatable(
                "not_a_number", "{name} must be a whole number of up to ten digits.", name=name
            )
            raise HttpError(400, problem)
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
        html = templates(self.language).get_template(f"{template}.html").render(request=self, **values)
        return web.Response(text=html, status=status, content_type="text/html")

    def set_cookie(self, response: web.StreamResponse, name: str, value: str, **more: Any) -> None:
        headers = self.http.headers
        secure = headers.get("Origin", "").startswith("https:") or headers.get("X-Forwarded-Proto") == "https"
        response.set_cookie(name, value, httponly=True, samesite="Lax", secure=secure, **more)


def redirect(address: str) -> web.Response:
    return web.Response(status=303, headers={"Location": address})
