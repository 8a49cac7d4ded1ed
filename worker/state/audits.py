"""The audit sample: a few messages a day, drawn evenly from all traffic, for a person to label."""

from collections.abc import Collection, Mapping, Sequence
from hashlib import blake2b
from typing import Any

from schemas.config import Config
from schemas.records import encode
from schemas.stored import StoredRow
from worker.state.redis import DAY, StreamStore


def ticket(id: str, time: float) -> float:
    """The day, plus a fraction drawn from the id. Each day's lowest tickets make its sample.

    So the sample is even whatever the volume, and a repeated message gets no second chance.
    """
    return time // DAY + int.from_bytes(blake2b(id.encode(), digest_size=4).digest()) / 2**32


class AuditSample(StreamStore):
    def __init__(self, client: Any, config: Config, name: str) -> None:
        super().__init__(client, config, name)
        self._tickets, self._rows, self._pinned = (
            f"{self.prefix}audit:{key}" for key in ("tickets", "rows", "pinned")
        )

    async def bars(self, days: Collection[int]) -> Mapping[int, float]:
        """For each day, the ticket that a message must beat."""
        last = self.settings.audits_per_day - 1
        if last < 0:
            return {day: day for day in days}
        found = {day: await self._of_day(day, last, 1) for day in days}
        return {day: held[0][1] if held else day + 1 for day, held in found.items()}

    async def add(self, rows: Sequence[StoredRow]) -> None:
        pipeline = self.client.pipeline()
        for row in rows:
            pipeline.zadd(self._tickets, {row.id: ticket(row.id, row.time)}, nx=True)
            pipeline.hsetnx(self._rows, row.id, encode(row))
        await pipeline.execute()
        for day in {int(row.time // DAY) for row in rows}:
            beaten = {id for id, _ in await self._of_day(day, self.settings.audits_per_day, -1)}
            await self.drop(beaten - await self.client.smembers(self._pinned))

    async def pin(self, ids: Collection[str]) -> None:
        """Someone is labelling these, so a later message of their day must not push them out."""
        if ids:
            await self.client.sadd(self._pinned, *ids)

    async def drop(self, ids: Collection[str | bytes]) -> int:
        if not ids:
            return 0
        pipeline = self.client.pipeline().hdel(self._rows, *ids)
        return (await pipeline.zrem(self._tickets, *ids).srem(self._pinned, *ids).execute())[0]

    async def expire(self, now: float) -> None:
        first_day = (now - self.settings.retention_days * DAY) // DAY
        await self.drop(await self.client.zrangebyscore(self._tickets, "-inf", f"({first_day}"))

    async def ids(self) -> list[str]:
        return [id.decode() for id in await self.client.zrange(self._tickets, 0, -1)]

    async def rows(self) -> list[StoredRow]:
        """Labelled or not, oldest first."""
        return sorted(await self.rows_in(self._rows), key=lambda row: (row.time, row.id))

    async def find(self, ids: Sequence[str]) -> list[StoredRow]:
        return list((await self.read_many(self._rows, ids, StoredRow)).values())

    async def _of_day(self, day: int, skip: int, count: int) -> list[tuple[bytes, float]]:
        return await self.client.zrangebyscore(
            self._tickets, day, f"({day + 1}", skip, count, withscores=True
        )
