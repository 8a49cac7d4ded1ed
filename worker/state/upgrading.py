"""Masks again what format 1 stored for a stream in Redis and Kafka, and replaces its reversible ids.

Every step can be repeated, and a mark in Redis is set after the last. So one cut short is run again.
So is one whose mark was lost, perhaps beside running sidecars: what is up to date must be left alone.
"""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress

from aiokafka import ConsumerRecord
from msgspec.structs import replace

from models.store.ids import is_keyed, is_personal, unkeyed_hash
from schemas.console import QueueEntry, ReviewCard
from schemas.corrections import AUDIT_KEY, routed_of
from schemas.errors import PaidanError
from schemas.records import RecordLocation, encode
from schemas.stored import StoredRow, is_outdated
from training.progress import chunks
from training.upgrading import masked_again, upgrade_folder
from worker.kafka.clients import open_admin, open_consumer
from worker.kafka.publisher import Outgoing, Publisher
from worker.kafka.reading import find, read_topics
from worker.state.actions import ActionLog
from worker.state.desk import masked_card
from worker.state.pool import Pool
from worker.state.redis import StreamStore

log = logging.getLogger(__name__)

AT_ONCE = 500

Entry = tuple[bytes, bytes]  # a field of a hash, and its value


class Upgrade(StreamStore):
    async def run(self) -> None:
        """Whatever reads or writes the stream's messages in Redis calls this first."""
        self.folder.current()  # a mistyped folder must not be given a key
        self.folder.forgotten.ids()  # nor one whose key is lost
        mark, wanted = f"{self.prefix}upgraded", f"{StoredRow.FORMAT} {self.folder.ids.key_name}".encode()
        if await self.client.get(mark) == wanted:
            return
        with await asyncio.to_thread(self.folder.locked, "upgrade"):
            if (found := await self.client.get(mark)) == wanted:
                return
            await asyncio.to_thread(upgrade_folder, self.folder)
            if found and found.split()[1] != wanted.split()[1]:
                log.warning("the key for ids has changed", extra={"stream": self.name})
                await self.client.delete(f"{self.prefix}people")  # Kafka has the ids, to hash again
            await self._upgrade()
            await self.client.set(mark, wanted)

    async def _upgrade(self) -> None:
        corrections = await self._latest_corrections()
        await self._replace_audit_labels(
            [each for key, each in corrections.items() if key.startswith(AUDIT_KEY)]
        )
        real = {unkeyed_hash(id): id for id in (key.decode(errors="replace") for key in corrections)}
        real |= await self._ids_in_review()
        forgotten = self.folder.forgotten.ids()  # which may list only the hash
        self._real_ids = {old: id for old, id in real.items() if id not in forgotten}

        ActionLog(self.config.console).change_ids(self.name, self._real_id)
        names = {
            key.decode().removeprefix(self.prefix)
            async for key in self.client.scan_iter(f"{self.prefix}*", 1000)
        }
        # The queue's entries last, since they lead to the real ids.
        for name in sorted(names, key=lambda name: name == "desk:review:tickets"):
            await self._upgrade_key(name)
        await Pool(self.client, self.config, self.name).sign_again()

    def _real_id(self, stored: str) -> str:
        return self.folder.ids.of(self._real_ids.get(stored, stored))

    def _new_id(self, name: str, stored: str) -> str:
        """An audit label is matched with its message by id, so outside review both keep a hash."""
        return self._real_id(stored) if name.startswith("desk:review:") else self.folder.ids.of(stored)

    async def _upgrade_key(self, name: str) -> None:
        key = self.prefix + name

        def new(id: bytes) -> bytes:
            return self._new_id(name, id.decode()).encode()

        match name.split(":"):
            case ["recent", "issues"] | ["desk", _, "hold" | "holding" | "skipped", *_]:
                await self.client.delete(key)  # all of these are short-lived
            case ["bucket", *_] | ["audit", "tickets"] | ["recent", "times"]:
                await self._rename_scored(name)
            case ["desk", _, "waiting" | "outbox" | "chosen" | "at", *_]:
                await self._rename_scored(name)
            case ["audit", "pinned"]:
                if old := [id for id in await self.client.smembers(key) if new(id) != id]:
                    await self.client.pipeline().srem(key, *old).sadd(key, *map(new, old)).execute()
            case ["places"] | ["desk", _, "tickets" | "choices" | "revisions"]:
                await self._change_hash(name, lambda id, raw: (new(id), raw))
            case ["bands"]:
                await self._change_hash(name, lambda band, id: (band, new(id)))
            case ["desk", _, "cards"]:
                await self._change_hash(name, lambda id, raw: self._card(new(id), raw))
            case ["rows"] | ["audit" | "recent", "rows"] | ["people"]:
                await self._change_rows(name)

    async def _rename_scored(self, name: str) -> None:
        key = self.prefix + name
        scores = {id.decode(): score for id, score in await self.client.zrange(key, 0, -1, withscores=True)}
        for some in chunks([id for id in scores if self._new_id(name, id) != id], AT_ONCE):
            renamed = {self._new_id(name, id): scores[id] for id in some}
            await self.client.pipeline().zrem(key, *some).zadd(key, renamed).execute()

    async def _read_hash(self, name: str) -> dict[bytes, bytes]:
        return {field: raw async for field, raw in self.client.hscan_iter(self.prefix + name, count=AT_ONCE)}

    async def _change_hash(self, name: str, change: Callable[[bytes, bytes], Entry]) -> None:
        entries = (await self._read_hash(name)).items()
        changed = {old[0]: new for old in entries if (new := change(*old)) != old}
        await self._replace_fields(name, changed)

    async def _replace_fields(self, name: str, new: dict[bytes, Entry]) -> None:
        key = self.prefix + name
        for some in chunks(new, AT_ONCE):
            pipeline = self.client.pipeline().hdel(key, *some)
            await pipeline.hset(key, mapping=dict(new[field] for field in some)).execute()

    def _card(self, new_id: bytes, raw: bytes) -> Entry:
        card = self.read(raw, ReviewCard)
        upgraded = masked_card(card) if is_outdated(raw, ReviewCard) else card
        return new_id, encode(replace(upgraded, id=new_id.decode()))

    async def _change_rows(self, name: str) -> None:
        rows = {}
        for field, raw in (await self._read_hash(name)).items():
            if is_outdated(raw, StoredRow):  # unlike the offsets among people's labels
                row = self.read(raw, StoredRow)
                rows[field] = replace(row, id=self._real_id(row.id)) if row.origin == "correction" else row
        upgraded, entries = await asyncio.to_thread(self._masked_again, list(rows.values())), {}
        for field, row in zip(rows, upgraded, strict=True):
            new_field = f"row:{row.origin}:{row.id}" if name == "people" else row.id
            entries[field] = new_field.encode(), encode(row)
        await self._replace_fields(name, entries)

    def _masked_again(self, rows: Sequence[StoredRow]) -> list[StoredRow]:
        with self.folder.locked():
            return masked_again(self.folder, rows)

    async def _latest_corrections(self) -> dict[bytes, ConsumerRecord]:
        """By key. Only an audit label's value is kept, since there can be a great many corrections."""
        latest = {}
        records = read_topics(self.config.kafka, [self.stream.corrections_topic], last=None, follow=False)
        async with aclosing(records):
            async for record in records:
                key = record.key or b""
                record.value = record.value if key.startswith(AUDIT_KEY) else None
                latest[key] = record
        return latest

    async def _replace_audit_labels(self, records: list[ConsumerRecord]) -> None:
        """They are the only records with stored text. Compaction then removes the old ones."""
        topic, old = self.stream.corrections_topic, []
        for record in records:
            with suppress(PaidanError):  # whatever else others put there
                if record.value and is_outdated(record.value, StoredRow):
                    old.append((record, self.read(record.value, StoredRow)))
        if not old:
            return
        forgotten, labels, tombstones = self.folder.forgotten.ids(), [], []
        for (record, _), row in zip(old, self._masked_again([row for _, row in old]), strict=True):
            key = AUDIT_KEY + row.id.encode()
            if row.id not in forgotten:
                labels.append(Outgoing(topic, key, encode(row), partition=record.partition))
            if row.id in forgotten or key != record.key:
                tombstones.append(Outgoing(topic, record.key, None, partition=record.partition))
        async with Publisher(self.config.kafka) as publisher:
            if await publisher.publish(labels):
                raise PaidanError(f"{topic} refuses an audit label. Raise its max.message.bytes.")
            await publisher.publish(tombstones)

    async def _ids_in_review(self) -> dict[str, str]:
        """By the id that the queue has, the one in the message's record."""
        entries, kafka = await self.client.hgetall(f"{self.prefix}desk:review:tickets"), self.config.kafka
        places = {}
        for id, raw in entries.items():
            if id.startswith(b"#"):
                entry = self.read(raw, QueueEntry)
                places[id.decode()] = RecordLocation(self.stream.review_topic, entry.partition, entry.offset)
        if not places:
            return {}
        async with open_admin(kafka) as admin, open_consumer(kafka) as reader:
            found = await find(admin, reader, kafka, list(places.values()))
        routed = {id: routed_of(found[place].value) for id, place in places.items() if place in found}
        # After a change of key, the old hash cannot be checked. But only a personal id can have had one.
        return {
            id: record.id
            for id, record in routed.items()
            if record and (id == unkeyed_hash(record.id) or (is_keyed(id) and is_personal(record.id)))
        }
