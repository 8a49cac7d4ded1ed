"""The audit sample: a few messages a day, drawn evenly from all traffic, for a person to label."""

import time
from collections.abc import Collection, Mapping, Sequence
from hashlib import blake2b
from typing import Any

from msgspec.structs import replace

from models.text.masking import mask_numbers
from schemas.config import Config
from schemas.corrections import AUDIT_KEY
from schemas.errors import PaidanError
from schemas.records import encode
from schemas.stored import StoredRow
from worker.kafka.publisher import Outgoing, Publisher
from worker.state.human_labels import HumanLabels
from worker.state.redis import DAY, StreamStore, open_redis
from worker.state.upgrading import Upgrade
from worker.stream.promotion import routes_in_force


def ticket(id: str, time: float) -> float:
    """The day, plus a fraction drawn from the id. Each day's lowest tickets make its sample.

    So the sample is even whatever the volume, and a repeated message gets no second chance.
    """
    return time // DAY + int.from_bytes(blake2b(id.encode(), digest_size=4).digest()) / 2**32


class AuditSample(StreamStore):
    def __init__(self, client: Any, config: Config, name: str) -> None:
        super().__init__(client, config, name)
        self._tickets = f"{self.prefix}audit:tickets"
        self._rows = f"{self.prefix}audit:rows"
        self._pinned = f"{self.prefix}audit:pinned"

    async def cutoffs(self, days: Collection[int]) -> Mapping[int, float]:
        """For each day, the ticket that a message must beat."""
        last = self.settings.audits_per_day - 1
        if last < 0:
            return {day: day for day in days}
        found = {day: await self._of_day(day, last, 1) for day in days}
        return {day: held[0][1] if held else day + 1 for day, held in found.items()}

    async def add(self, rows: Sequence[StoredRow]) -> None:
        pipeline = self.client.pipeline()
        for row in await self.not_held_as_hashes(self._rows, rows):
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


async def waiting_audits(config: Config, name: str) -> list[StoredRow]:
    async with open_redis(config) as client:
        await Upgrade(client, config, name).run()
        human_labels, sample = HumanLabels(client, config, name), AuditSample(client, config, name)
        await human_labels.catch_up()
        rows = await sample.rows()
        await sample.pin([row.id for row in rows])
        done = await human_labels.audited([row.id for row in rows])
    # Cleaning can leave no words to label, and a file with a blank row could not be read back.
    return [row for row in rows if row.id not in done and (row.message.title + row.message.text).strip()]


def for_a_person(row: StoredRow) -> bytes:
    """Without the model's guess, which would sway the answer."""
    return encode({"id": row.id, "title": row.message.title, "text": row.message.text, "label": ""})


async def submit_audits(config: Config, name: str, labels: Mapping[str, str], by: str) -> list[str]:
    """Publishes the labels, by id. Returns the ids that are not in the sample, which are left out."""
    stream = config.streams[name]
    routes = routes_in_force(stream)
    if unknown := sorted({label for label in labels.values() if label not in routes}):
        raise PaidanError(
            f"No route for {', '.join(unknown)}, so nothing was recorded. Use one of: "
            f"{', '.join(routes.choices())}."
        )
    async with open_redis(config) as client:
        await Upgrade(client, config, name).run()
        store = AuditSample(client, config, name)
        stored_ids = {id: store.folder.ids.of(id) for id in labels}  # format 1 may have printed the file
        found = {row.id: row for row in await store.find(list(stored_ids.values()))}
    sample = {id: found[stored] for id, stored in stored_ids.items() if stored in found}
    rows = [
        replace(row, label=labels[id], by=mask_numbers(by), time=time.time()) for id, row in sample.items()
    ]
    records = [Outgoing(stream.corrections_topic, AUDIT_KEY + row.id.encode(), encode(row)) for row in rows]
    async with Publisher(config.kafka) as publisher:
        if await publisher.publish(records):
            raise PaidanError(f"{stream.corrections_topic} refuses a label. Raise its max.message.bytes.")
    return [id for id in labels if id not in sample]
