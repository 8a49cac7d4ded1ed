"""A queue of messages for people, in Redis: who holds which, what they chose, and what is still to be sent.

A message waits until one choice is made for it, which is a single atomic step. The choice then sits in an
outbox, from which any sidecar publishes it, again if need be. So no crash loses a choice or admits a second.
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from secrets import token_hex
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from models.text.masking import CUT, masked
from schemas.config import Config
from schemas.console import Choice, QueueEntry, ReviewCard
from schemas.message import Message
from schemas.records import encode
from training.progress import chunks
from worker.state.redis import DAY, HOUR, StreamStore

Kind = Literal["review", "audit"]

AT_ONCE = 200  # Redis serves nobody else while a script runs
RESEND_SECONDS = 10
_SCRIPT = Path(__file__).with_name("desk.lua").read_text(encoding="utf-8")


class Offered(NamedTuple):
    entry: QueueEntry
    card: ReviewCard


class Settled(NamedTuple):
    """Kafka holds a correction of this revision, so the message's earlier records wait for nobody."""

    id: str
    revision: int
    by: str


class Due(NamedTuple):
    id: str
    entry: QueueEntry
    choice: Choice


class ReadStep(NamedTuple):
    """A step in reading one partition. The epoch changes when Redis is wiped."""

    epoch: str
    field: str
    start: int
    end: int


class Counts(NamedTuple):
    waiting: int
    oldest: float | None
    unsent: int
    expired: int


def masked_card(card: ReviewCard) -> ReviewCard:
    original, message = card.message, masked(card.message)
    # With the message, whose cues give away a name that stands alone in the summary.
    summary = card.summary and masked(Message(f"{original.title}\n{original.text}", card.summary)).title
    # A phrase can be part of a number or an address, too short for masking to know it.
    phrases = tuple(each for each in card.phrases if each in message.title or each in message.text)
    message = Message(message.text.strip(), message.title.strip())
    cut = card.cut or message.title.endswith(CUT) or message.text.endswith(CUT)
    return replace(card, message=message, summary=summary, phrases=phrases, cut=cut)


class Desk(StreamStore):
    def __init__(self, client: Any, config: Config, name: str, kind: Kind) -> None:
        super().__init__(client, config, name)
        self.kind, self.prefix = kind, f"{self.prefix}desk:{kind}:"
        self._hold_ms = int(config.console.hold_seconds * 1000)
        self._script = client.register_script(_SCRIPT)

    # What a reviewer does. A visitor is one signed-in browser, so a shared account is handed nothing twice.

    async def take(self, visitor: str, id: str = "") -> Offered | None:
        """Holds that message, or else the one held already, or else the oldest that nobody holds."""
        found = await self._run("take", visitor, self._hold_ms, id)
        return found and Offered(self.read(found[0], QueueEntry), self.read(found[1], ReviewCard))

    async def let_go(self, visitor: str) -> None:
        await self._run("let_go", visitor)

    async def skip(self, visitor: str, id: str) -> None:
        key = f"{self.prefix}skipped:{visitor}"
        await self.client.pipeline().sadd(key, id).expire(key, HOUR).execute()
        await self.let_go(visitor)

    async def unskip(self, visitor: str) -> None:
        await self.client.delete(f"{self.prefix}skipped:{visitor}")

    async def choose(self, visitor: str, id: str, choice: Choice) -> bool:
        """False if the message is another's, or has changed. People may replace their own sent choices."""
        return bool(await self._run("choose", visitor, id, encode(choice), self.config.console.undo_seconds))

    async def undo(self, visitor: str, id: str, by: str) -> bool:
        """False once a sidecar has begun to send it."""
        return bool(await self._run("undo", visitor, self._hold_ms, id, by))

    # What the pages show.

    async def counts(self) -> Counts:
        pipeline = self.client.pipeline().zcard(f"{self.prefix}waiting")
        pipeline.zrange(f"{self.prefix}waiting", 0, 0, withscores=True).zcard(f"{self.prefix}outbox")
        waiting, first, unsent, expired = await pipeline.get(f"{self.prefix}expired").execute()
        return Counts(waiting, first[0][1] if first else None, unsent, int(expired or 0))

    async def waiting(self, start: int = 0, count: int | None = None) -> list[str]:
        ids = await self.client.zrange(f"{self.prefix}waiting", start, start + count - 1 if count else -1)
        return [id.decode() for id in ids]

    async def among_waiting(self, ids: Sequence[str]) -> set[str]:
        scores = await self.client.zmscore(f"{self.prefix}waiting", list(ids)) if ids else []
        return {id for id, score in zip(ids, scores, strict=True) if score is not None}

    async def held_by_others(self, visitor: str, ids: Sequence[str]) -> set[str]:
        holders = await self.client.mget([f"{self.prefix}hold:{id}" for id in ids]) if ids else []
        return {id for id, holder in zip(ids, holders, strict=True) if holder and holder.decode() != visitor}

    async def cards(self, ids: Sequence[str]) -> list[ReviewCard]:
        return list((await self.read_many(f"{self.prefix}cards", ids, ReviewCard)).values())

    async def choices(self, ids: Sequence[str]) -> dict[str, Choice]:
        return await self.read_many(f"{self.prefix}choices", ids, Choice)

    async def chosen_by(self, by: str, count: int) -> tuple[list[str], int]:
        """Their latest, and how many they made in the last day."""
        key = f"{self.prefix}chosen:{by}"
        ids, total = await self.client.pipeline().zrevrange(key, 0, count - 1).zcard(key).execute()
        return [id.decode() for id in ids], total

    # What a sidecar does.

    async def ids(self) -> set[str]:
        return {id.decode() for id in await self.client.hkeys(f"{self.prefix}tickets")}

    async def offsets(self) -> tuple[str, dict[str, int]]:
        """The epoch, and how far each partition has been read."""
        key = f"{self.prefix}offsets"
        _, found = await self.client.pipeline().hsetnx(key, "epoch", token_hex(8)).hgetall(key).execute()
        epoch = found.pop(b"epoch").decode()
        return epoch, {field.decode(): int(offset) for field, offset in found.items()}

    async def record(self, events: Sequence[Offered | Settled], progress: ReadStep | None = None) -> bool:
        """Repeats and order make no difference. False if another sidecar, or a wipe, came in between."""
        values: list[object] = []
        for each in events:
            if isinstance(each, Offered):
                values += ["offer", each.card.id, encode(each.entry), encode(each.card)]
            else:
                values += ["settle", *each]
        return bool(await self._run("record", *(progress or ReadStep("", "", 0, 0)), *values))

    async def lease(self) -> list[Due]:
        """The choices to send now. Each is due again soon, unless it has been recorded as settled."""
        return [
            Due(id.decode(), self.read(entry, QueueEntry), self.read(choice, Choice))
            for id, entry, choice in await self._run("lease", RESEND_SECONDS, AT_ONCE)
        ]

    async def lose(self, id: str) -> None:
        """Gives up a choice that can never be sent."""
        await self._run("lose", id)

    async def expire(self, partition: int, below: int) -> int:
        """Removes the waiting messages whose records Kafka has deleted, and counts them."""
        total, found = 0, AT_ONCE
        while found == AT_ONCE:
            found, lost = await self._run("expire", partition, below, AT_ONCE)
            total += lost
        return total

    async def tidy(self, seconds: float = DAY) -> None:
        await self._run("tidy", seconds, AT_ONCE)

    async def drop(self, ids: Collection[str]) -> int:
        return sum([await self._run("drop", *some) for some in chunks(ids, AT_ONCE)])

    async def _run(self, action: str, *arguments: object) -> Any:
        return await self._script(args=[self.prefix, action, *arguments])
