"""Signing in: the limits on attempts, and the sessions. They are in Redis, so every sidecar knows them."""

import asyncio
import hashlib
import hmac
import secrets
from typing import Any

from schemas.config import Config
from schemas.console import Account, Session
from schemas.records import encode
from schemas.stored import decode_stored
from worker.console.accounts import Accounts, is_password
from worker.state.redis import HOUR, KEY_PREFIX

ATTEMPTS_FOR_A_NAME, ATTEMPTS_FROM_AN_ADDRESS, ATTEMPT_MINUTES = 5, 100, 15


class TooManyAttempts(Exception):
    pass


def new_token() -> str:
    return secrets.token_urlsafe(32)


def derived(token: str, purpose: str) -> str:
    """Stands for a token wherever it could be read: in a page, or in Redis."""
    return hmac.new(purpose.encode(), token.encode(errors="replace"), hashlib.sha256).hexdigest()


def _proof(account: Account, token: str) -> str:
    """It needs the accounts' file, so being able to write to Redis is not enough to sign in."""
    return derived(token, account.stamp.hex())


class Sessions:
    def __init__(self, client: Any, config: Config) -> None:
        self._client, self._accounts = client, Accounts(config.console)
        self._prefix = f"{KEY_PREFIX}:{config.sidecar_group}:"
        self._milliseconds = max(1, int(config.console.session_hours * HOUR * 1000))
        self._hashing = asyncio.Semaphore(2)

    async def start(self, name: str, password: str, address: str) -> str | None:
        """The new session's token, or None if the name or the password is wrong."""
        account = self._accounts.all().get(name)
        # With the stamp in the key, a new password frees a locked account.
        for_name = self._key("attempts", f"name {name} {account.stamp.hex() if account else ''}")
        for_address = self._key("attempts", f"address {address}")
        # Counted before the slow check, or a burst of guesses would all get in under the limit.
        await self._count(for_address, ATTEMPTS_FROM_AN_ADDRESS)
        await self._count(for_name, ATTEMPTS_FOR_A_NAME)
        async with self._hashing:
            right = await asyncio.to_thread(is_password, account, password)
        if not (right and account):
            return None
        token = new_token()
        session = encode(Session(name=name, proof=_proof(account, token)))
        pipeline = self._attempts(for_address).decr(for_address).delete(for_name)
        await pipeline.set(self._key("session", token), session, px=self._milliseconds).execute()
        return token

    async def account(self, token: str) -> Account | None:
        if not (raw := await self._client.get(self._key("session", token))):
            return None
        session = decode_stored(raw, Session, f"A session in Redis under {self._prefix}")
        account = self._accounts.all().get(session.name)
        return account if account and hmac.compare_digest(session.proof, _proof(account, token)) else None

    async def end(self, token: str) -> None:
        await self._client.delete(self._key("session", token))

    def _attempts(self, key: str) -> Any:
        """A transaction in which the counter exists, and will expire."""
        return self._client.pipeline().set(key, 0, ex=ATTEMPT_MINUTES * 60, nx=True)

    async def _count(self, key: str, limit: int) -> None:
        if (await self._attempts(key).incr(key).execute())[-1] > limit:
            raise TooManyAttempts

    def _key(self, kind: str, secret: str) -> str:
        return f"{self._prefix}{kind}:{derived(secret, kind)}"
