"""What the console stores. Every message in it is masked."""

from typing import Literal

import msgspec

from schemas.message import Candidate, Message, ReviewReason
from schemas.stored import Stored

Role = Literal["reviewer", "operator"]
ChoiceState = Literal["pending", "sending", "sent", "overtaken", "lost"]
ActionKind = Literal[
    "sign_in", "sign_in_failed", "sign_out",
    "route", "close", "audit", "undo", "skip", "try",
    "retrain", "promote", "rollback",
    "add_user", "remove_user", "change_password", "change_role",
]  # fmt: skip


class PasswordHash(msgspec.Struct, frozen=True):
    """By scrypt. Its costs are kept with it, so that they can be raised for later passwords."""

    n: int
    r: int
    p: int
    salt: bytes
    digest: bytes


class Account(msgspec.Struct, frozen=True):
    name: str
    role: Role
    password: PasswordHash
    stamp: bytes  # drawn anew at every change, which ends the account's sessions


class AccountList(Stored, frozen=True):
    FORMAT = 1
    accounts: tuple[Account, ...] = ()


class Session(Stored, frozen=True, kw_only=True):
    FORMAT = 1
    name: str
    proof: str


class Action(Stored, frozen=True, kw_only=True):
    FORMAT = 2  # format 1 hashed ids with no key
    time: float
    by: str
    kind: ActionKind = msgspec.field(name="deed")
    stream: str = ""
    message: str = ""  # its id
    detail: str = ""


class QueueEntry(Stored, frozen=True, kw_only=True):
    """A waiting message's place in the queue, and its record's place in the review topic."""

    FORMAT = 1
    revision: int = 0
    time: float
    partition: int = -1  # an audit has no record
    offset: int = -1


class ReviewCard(Stored, frozen=True, kw_only=True):
    """What a reviewer is shown. An audit's has nothing of the model's."""

    FORMAT = 2  # see StoredRow
    id: str
    time: float
    message: Message
    cut: bool = False
    summary: str = ""
    label: str = ""
    candidates: tuple[Candidate, ...] = ()
    phrases: tuple[str, ...] = ()
    reason: ReviewReason | Literal["returned", "no_route"] | None = None
    by: str = ""  # who last corrected it


class Choice(Stored, frozen=True, kw_only=True):
    """A reviewer's answer, kept from the key press until Kafka has it, and for a day after."""

    FORMAT = 1
    revision: int  # of the correction that it becomes
    by: str
    label: str = ""
    closed: str = ""
    previous_label: str = ""  # of the choice that it replaces
    state: ChoiceState = "pending"


class Issue(msgspec.Struct, frozen=True):
    ids: tuple[str, ...]  # the most typical first
    label: str  # the most common
    recent: int
    expected: float  # in the recent period, had it kept its earlier share of the traffic
    by_period: tuple[int, ...]

    @property
    def rise(self) -> float:
        """In standard deviations of a count, so that 0 to 2 does not outrank 10 to 30."""
        return (self.recent - self.expected) / (self.expected + 1) ** 0.5


class Issues(Stored, frozen=True, kw_only=True):
    FORMAT = 1
    time: float
    messages: int
    since: float
    recent_seconds: float
    issues: tuple[Issue, ...]
