"""What learning keeps, in Redis and in the model folder. Every message in it is masked."""

from typing import Any, ClassVar, Literal, TypeVar

import msgspec

from schemas.errors import PaidanError
from schemas.message import Message
from schemas.register import NO_REGISTER, Register
from schemas.translatable import Text

Origin = Literal["file", "audit", "correction", "prediction", "unsure", "recent"]
Outcome = Literal["running", "promoted", "refused", "manual", "unchanged", "failed"]


class Stored(msgspec.Struct, frozen=True, kw_only=True):
    """Each kind has a format number of its own, which is written with it."""

    FORMAT: ClassVar[int]
    format: int = 0

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "format", self.FORMAT)

    @classmethod
    def upgrade(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """A kind that raises its number overrides this, to turn an older format's fields into today's."""
        return fields


S = TypeVar("S", bound=Stored)


def decode_stored(raw: bytes, kind: type[S], where: object) -> S:
    try:
        fields = msgspec.json.decode(raw, type=dict[str, Any])
        format = msgspec.convert(fields.get("format"), int)
        if format > kind.FORMAT:
            raise PaidanError(
                f"{where} has format {format}, and this paidan reads {kind.FORMAT}. Upgrade paidan."
            )
        return msgspec.convert(kind.upgrade(fields) if format < kind.FORMAT else fields, kind)
    except msgspec.DecodeError as error:
        raise PaidanError(f"{where} is damaged ({error}). Restore it from a backup.") from None


class _Numbered(msgspec.Struct):
    format: int


def is_outdated(raw: bytes, kind: type[Stored]) -> bool:
    """Ask before decoding, which gives it today's number. What is damaged is reported when decoded."""
    try:
        return msgspec.json.decode(raw, type=_Numbered).format < kind.FORMAT
    except msgspec.DecodeError:
        return False


class StoredRow(Stored, frozen=True, kw_only=True):
    # Format 1 hid only numbers and e-mail addresses, and hashed ids with no key. When masking changes,
    # raise this number, RunReport's and ReviewCard's: what is stored is then masked again.
    FORMAT = 2
    id: str
    message: Message
    label: str | None  # None: unlabelled, closed, or back in review
    origin: Origin
    time: float = 0
    revision: int = 0
    by: str = ""
    model: str = ""  # the version that routed it
    routed_as: str | None = None  # the label that a person's is measured against
    dispatched: bool = False  # automatically, under that label


class Forgotten(Stored, frozen=True):
    FORMAT = 2  # format 1 hashed ids with no key
    ids: frozenset[str] = frozenset()
    key_name: str = ""


class ForgottenIn(Stored, frozen=True):
    FORMAT = 2
    streams: dict[str, frozenset[str]] = {}  # by id


class DigestChanges(Stored, frozen=True):
    FORMAT = 1
    changes: tuple[tuple[str, str], ...] = ()  # old and new, the earliest first


class RegisterInForce(Stored, frozen=True):
    FORMAT = 1
    register: Register = NO_REGISTER
    given: float = 0


class Move(msgspec.Struct, frozen=True):
    """One change of a folder's current version."""

    time: str
    action: Literal["promote", "rollback"]
    version: str
    previous: str | None
    by: Text


class History(Stored, frozen=True):
    FORMAT = 2  # format 1 had only plain strings as its Text
    moves: tuple[Move, ...] = ()

    def served(self) -> list[str]:
        """The versions that have been current and were not rolled back, the latest first."""
        stack: list[str] = []
        for move in self.moves:
            left = move.previous if move.action == "rollback" else None
            stack = [move.version, *(version for version in stack if version not in (move.version, left))]
        return stack

    def rolled_back(self) -> set[str]:
        return {move.version for move in self.moves}.difference(self.served())


class Mistake(msgspec.Struct, frozen=True):
    id: str
    opening: str
    label: str
    predicted: str


class Scores(msgspec.Struct, frozen=True):
    accuracy: float
    auto_share: float


class Comparison(msgspec.Struct, frozen=True, kw_only=True):
    """The candidate against one earlier version, on the same rows."""

    version: str
    role: Literal["current", "best"]
    rows: int
    before: Scores
    after: Scores
    gained: int
    lost: int
    newly_wrong: tuple[Mistake, ...]


class Progress(Stored, frozen=True, kw_only=True):
    """How far a running retraining is through its present step."""

    FORMAT = 1
    step: Text
    done: int
    total: int
    seconds_left: float


class RunReport(Stored, frozen=True, kw_only=True):
    FORMAT = 3  # format 1 had only plain strings as its Text, and format 2 quoted rows of format 1
    run: str
    started: float
    by: Text
    outcome: Outcome = "running"
    version: str | None = None
    reasons: tuple[Text, ...] = ()
    notes: tuple[Text, ...] = ()
    rows: dict[str, int] = {}  # by origin
    comparisons: tuple[Comparison, ...] = ()
