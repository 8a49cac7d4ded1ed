"""Who may sign in. They are in a file, since Redis may be wiped."""

import hashlib
import hmac
import re
import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from models.store.files import write_json
from models.text.masking import mask_numbers
from schemas.config.sidecar import Console
from schemas.console import Account, AccountList, ActionKind, PasswordHash, Role
from schemas.errors import PaidanError
from schemas.stored import decode_stored
from worker.state.actions import ActionLog, locked, usable

SHORTEST, LONGEST = 12, 200
_COSTS = {"n": 2**15, "r": 8, "p": 3}  # 32 MB, and a few tenths of a second
_NOBODY = PasswordHash(**_COSTS, salt=bytes(16), digest=b"")


def _scrypt(password: str, like: PasswordHash) -> bytes:
    typed = unicodedata.normalize("NFKC", password).encode()  # a Chinese keyboard may type full-width
    memory = 256 * like.n * like.r
    return hashlib.scrypt(typed, salt=like.salt, n=like.n, r=like.r, p=like.p, maxmem=memory, dklen=32)


def _hashed(password: str) -> PasswordHash:
    if not SHORTEST <= len(password) <= LONGEST:
        raise PaidanError(
            f"A password needs {SHORTEST} to {LONGEST} characters, and this has {len(password)}."
        )
    salted = replace(_NOBODY, salt=secrets.token_bytes(16))
    return replace(salted, digest=_scrypt(password, salted))


def is_password(account: Account | None, password: str) -> bool:
    """As slow for a name that has no account, so that the time does not tell which names have one."""
    stored = account.password if account else _NOBODY
    return hmac.compare_digest(_scrypt(password, stored), stored.digest)


def random_password() -> str:
    return secrets.token_urlsafe(15)


class Accounts:
    def __init__(self, settings: Console) -> None:
        self._folder, self._log = settings.folder, ActionLog(settings)
        self.path = settings.folder / "accounts.json"

    def all(self) -> dict[str, Account]:
        with usable(self._folder):
            if not self.path.exists():
                return {}
            stored = decode_stored(self.path.read_bytes(), AccountList, self.path)
        return {account.name: account for account in stored.accounts}

    def add(self, name: str, role: Role, password: str, by: str) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,39}", name):
            raise PaidanError("A name needs 1 to 40 letters, Chinese characters, digits, dots or hyphens.")
        if mask_numbers(name) != name:
            raise PaidanError(f"{name} looks like a phone number, and records would mask it. Choose another.")
        account = Account(name, role, _hashed(password), secrets.token_bytes(16))
        with self._changing(by, "add_user", f"{name} ({role})") as accounts:
            if name in accounts:
                raise PaidanError(f"{name} has an account already. See: paidan user password {name}")
            accounts[name] = account

    def remove(self, name: str, by: str) -> None:
        with self._changing(by, "remove_user", name) as accounts:
            del accounts[self.named(name).name]

    def set_password(self, name: str, password: str, by: str) -> None:
        self._alter(name, by, "change_password", name, password=_hashed(password))

    def set_role(self, name: str, role: Role, by: str) -> None:
        self._alter(name, by, "change_role", f"{name} ({role})", role=role)

    def named(self, name: str) -> Account:
        if account := self.all().get(name):
            return account
        raise PaidanError(f"{name} has no account. See: paidan user list")

    def _alter(self, name: str, by: str, action: ActionKind, detail: str, **changes: object) -> None:
        with self._changing(by, action, detail) as accounts:
            accounts[name] = replace(self.named(name), stamp=secrets.token_bytes(16), **changes)

    @contextmanager
    def _changing(self, by: str, action: ActionKind, detail: str) -> Iterator[dict[str, Account]]:
        with locked(self._folder):
            accounts = self.all()
            yield accounts
            write_json(self.path, AccountList(tuple(accounts.values())), private=True)
        self._log.add(by, action, detail=detail)
