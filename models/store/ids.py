"""The ids under which messages are stored and shown: their own, unless that is a personal detail."""

import re
import secrets
import unicodedata
from contextlib import suppress
from datetime import date
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

from models.store.files import lock, write_whole
from schemas.errors import PaidanError

KEY_FILE, KEY_BYTES = "ids.key", 32

_UNKEYED, _KEYED = re.compile("#[0-9a-f]{20}"), re.compile("#[0-9a-f]{24}")
# A UUID or a checksum holds eleven digits in a row about once in a thousand.
_RANDOM = re.compile(r"(?=\d{0,31}[a-f])[0-9a-f]{24,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

_GAP, _CHINA = "[-–— ._/()]{0,2}", "(?:00)?86"
_MOBILE_ENDS = rf"\d{_GAP}\d{{4}}{_GAP}\d{{4}}|\d\d{_GAP}(?:\d{{3}}{_GAP}\d{{4}}|\d{{4}}{_GAP}\d{{3}})"
_MOBILE = rf"(?<!\d)(?:{_CHINA}|0)?1[3-9](?:{_MOBILE_ENDS})(?!\d)"
# Bare digits such as 073188880000 could be a ticket number, and so could 2027-0315-8888001 or 0731-20270102.
_AREA, _LOCAL = r"(?:10|2\d|[3-9]\d\d)", r"(?!20[0-3]\d)[2-9]\d{2,3}[- ]?\d{4}(?!\d)"
_LANDLINE = (
    rf"(?<!\d)(?<!\d[-_/.:])0{_AREA}[-–— )]{{1,2}}{_LOCAL}"
    rf"|(?:\+86|(?<!\d)0086|tel:?|phone:?){_GAP}0?{_AREA}{_GAP}{_LOCAL}"
)
_EMAIL = r"[\w.%+-]@(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2}"
_PHONE_OR_EMAIL = re.compile(f"{_MOBILE}|{_LANDLINE}|{_EMAIL}")
_IDENTITY = re.compile(r"(?<!\d)([1-8]\d{5})[- ]?((?:19|20)\d{6})[- ]?(\d{3})([\dx])(?!\d)", re.ASCII)


def is_personal(id: str) -> bool:
    """Whether it holds a phone number, an identity number or an e-mail address."""
    id = _RANDOM.sub("#", unicodedata.normalize("NFKC", id).lower())
    return bool(_PHONE_OR_EMAIL.search(id)) or any(_is_identity(*parts) for parts in _IDENTITY.findall(id))


def _is_identity(place: str, birthday: str, serial: str, check: str) -> bool:
    """With a real date, and the check digit of ISO 7064 MOD 11-2."""
    digits = [*map(int, place + birthday + serial), 10 if check == "x" else int(check)]
    with suppress(ValueError):
        date.fromisoformat(birthday)
        return sum(digit * 2**power for power, digit in enumerate(reversed(digits))) % 11 == 1
    return False


def unkeyed_hash(id: str) -> str:
    """What format 1 stored for any id with seven digits. Trying every number reverses it."""
    return f"#{blake2b(id.encode(), digest_size=10).hexdigest()}"


def is_keyed(id: str) -> bool:
    return bool(_KEYED.fullmatch(id))


class StoredIds:
    """The key is in the model folder, like the forgotten list, so all that share one share the other."""

    def __init__(self, folder: Path) -> None:
        self.key_path = folder / KEY_FILE

    def of(self, id: str) -> str:
        """An id that is stored already stays as it is, unless it is one of format 1's hashes."""
        return self.hashed(id) if _UNKEYED.fullmatch(id) or is_personal(id) else id

    def hashed(self, id: str) -> str:
        """Equal for every form of one id. It hashes format 1's hash, which is all that an upgrade has."""
        if is_keyed(id):
            return id
        unkeyed = id if _UNKEYED.fullmatch(id) else unkeyed_hash(id)
        return f"#{blake2b(unkeyed.encode(), key=self._key, digest_size=12).hexdigest()}"

    def forms(self, id: str) -> set[str]:
        """A ticket number that format 1 stored is known only by its hash, so look for both."""
        return {self.of(id), self.hashed(id)}

    @property
    def key_name(self) -> str:
        """Tells one key from another, and gives neither away."""
        return self.hashed("")

    @cached_property
    def _key(self) -> bytes:
        path = self.key_path
        try:
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                with lock(path.with_name(".key.lock")):
                    if not path.exists():  # or another process has just made it
                        write_whole(path, secrets.token_bytes(KEY_BYTES), private=True)
            key = path.read_bytes()
        except OSError as error:
            raise PaidanError(
                f"Cannot use {path}: {error.strerror}. Run this as the user that owns the model folder."
            ) from None
        if len(key) != KEY_BYTES:
            raise PaidanError(f"{path} is damaged. Restore it from a backup.")
        return key
