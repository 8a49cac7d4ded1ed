"""Who may ask: anyone on this machine, or anyone who has the token."""

import hmac
import re
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import hdrs, web

from schemas.config import Serve, token_of
from schemas.errors import PaidanError
from worker.api.refusals import Refusal


class Access:
    def __init__(self, settings: Serve) -> None:
        token = token_of(settings)
        if token is None and not _is_loopback(settings.host):
            raise PaidanError(
                f"serve.host is {settings.host}, which other machines could reach, and there is no token. "
                "Set serve.token_file or PAIDAN_SERVE__TOKEN, or use 127.0.0.1."
            )
        if token is not None and not re.fullmatch(r"[!-~]+", token):
            raise PaidanError(
                "The token must be one word of ASCII, and not empty. `openssl rand -hex 32` makes one."
            )
        self._token = token.encode() if token else None
        self.needs_token = bool(token)

    def check_site(self, request: web.BaseRequest) -> None:
        """A web page can reach loopback through the browser, and read it once its own name resolves there."""
        if self._token:
            return
        host, origin = request.headers.get(hdrs.HOST, "localhost"), request.headers.get(hdrs.ORIGIN)
        if not _leads_here(f"//{host}") or (origin and not _leads_here(origin)):
            raise Refusal("forbidden", "with no token set, Host and Origin must be localhost or 127.0.0.1")

    def check_token(self, request: web.BaseRequest) -> None:
        if not self._token:
            return
        scheme, _, given = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode(errors="surrogateescape"), self._token)
        if not matches or scheme.lower() != "bearer":
            detail = "send the server's token as Authorization: Bearer TOKEN"
            raise Refusal("unauthorized", detail, headers={"WWW-Authenticate": "Bearer"})


def _is_loopback(host: str) -> bool:
    """Names are not looked up, since whoever owns one chooses its address."""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=32)
def _leads_here(url: str) -> bool:
    try:
        return _is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False
