"""The openings of the latest messages, and the issues last found among them."""

from collections.abc import Collection, Sequence
from typing import Any

from msgspec.structs import replace

from schemas.config import Config
from schemas.console import Issues
from schemas.message import Message
from schemas.records import encode
from schemas.stored import StoredRow
from worker.state.redis import DAY, StreamStore

MOST = 10_000
TITLE, OPENING = 100, 400  # characters


class Recent(StreamStore):
    def __init__(self, client: Any, config: Config, name: str) -> None:
        super().__init__(client, config, name)
        self._times = f"{self.prefix}recent:times"
        self._rows = f"{self.prefix}recent:rows"
        self._issues = f"{self.prefix}recent:issues"
        self.seconds = min(config.console.rising_days, self.settings.retention_days) * DAY

    async def add(self, rows: Sequence[StoredRow]) -> None:
        if not (rows := await self.not_held_as_hashes(self._rows, rows)):
            return
        openings = {row.id: encode(replace(row, message=opening(row.message))) for row in rows}
        pipeline = self.client.pipeline().hset(self._rows, mapping=openings)
        pipeline.zadd(self._times, {row.id: row.time for row in rows}, nx=True)
        *_, surplus = await pipeline.zrange(self._times, 0, -MOST - 1).execute()
        await self._remove(surplus)

    async def expire(self, now: float) -> None:
        await self._remove(await self.client.zrangebyscore(self._times, "-inf", now - self.seconds))

    async def drop(self, ids: Collection[str]) -> int:
        """The issues go too, since their names are made of the messages' words."""
        if ids:
            await self.client.delete(self._issues)
        return await self._remove(ids)

    async def rows(self) -> list[StoredRow]:
        return await self.rows_in(self._rows)

    async def find(self, ids: Sequence[str]) -> dict[str, StoredRow]:
        return await self.read_many(self._rows, ids, StoredRow)

    async def issues(self) -> Issues | None:
        raw = await self.client.get(self._issues)
        return raw and self.read(raw, Issues)

    async def keep_issues(self, issues: Issues) -> None:
        await self.client.set(self._issues, encode(issues), ex=max(1, int(min(self.seconds, DAY))))

    async def _remove(self, ids: Collection[str | bytes]) -> int:
        if not ids:
            return 0
        return (await self.client.pipeline().hdel(self._rows, *ids).zrem(self._times, *ids).execute())[0]


def opening(message: Message) -> Message:
    return Message(message.text.strip()[:OPENING], message.title.strip()[:TITLE])
