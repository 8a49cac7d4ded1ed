"""People's labels, corrections and audits alike: a copy in Redis of the corrections topic.

The offsets are in the same hash as the labels. Whatever loses the labels loses the offsets too,
and the next catch-up then reads the topic from its start.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import aclosing, suppress

from aiokafka import ConsumerRecord, TopicPartition
from msgspec.structs import replace
from redis import WatchError

from models.text.masking import mask_numbers, masked
from schemas.corrections import AUDIT_KEY, decode_correction
from schemas.errors import PaidanError
from schemas.inputs import with_extra_fields
from schemas.records import BadRecord, encode
from schemas.register import Register
from schemas.stored import StoredRow, is_outdated
from worker.kafka.clients import Offsets, open_admin, open_consumer
from worker.kafka.reading import read_bounds
from worker.state.redis import DAY, HOUR, StreamStore
from worker.stream.corrections.following import Step, follow, is_audit

Change = tuple[str, StoredRow | None]  # a field, and its row or None to delete it


def tallies_of(row: StoredRow) -> list[str]:
    """The counters that a row adds to, so that a report need not read every row."""
    names = [row.origin, *([f"label:{row.label}"] if row.label else [])]
    if row.origin == "audit":
        names.append(audit_tally(int(row.time // DAY), row.dispatched, row.label == row.routed_as))
    elif row.dispatched and row.label != row.routed_as:
        names.append(corrected_tally(int(row.time // HOUR)))
    return names


def audit_tally(day: int, dispatched: bool, right: bool) -> str:
    return f"audited:{day}:{dispatched:d}:{right:d}"


def corrected_tally(hour: int) -> str:
    return f"corrected:{hour}"


def _excusing(row: StoredRow, register: Register) -> StoredRow:
    """A dispatch to a former name, or to the unit's parent, was no mistake."""
    if row.label and row.routed_as and register.covers(row.routed_as, row.label):
        return replace(row, routed_as=row.label)
    return row


def _offset_field(partition: TopicPartition) -> str:
    return f"offset:{partition.partition}"


class HumanLabels(StreamStore):
    @property
    def _labels(self) -> str:
        return f"{self.prefix}people"

    @property
    def _tallies(self) -> str:
        return f"{self.prefix}tallies"

    async def rows(self) -> list[StoredRow]:
        return await self.rows_in(self._labels, "row:*")

    async def tallies(self) -> Counter[str]:
        found = await self.client.hgetall(self._tallies)
        return +Counter({name.decode(): int(count) for name, count in found.items()})

    async def audited(self, ids: Sequence[str]) -> set[str]:
        found = await self.client.hmget(self._labels, [f"row:audit:{id}" for id in ids]) if ids else []
        return {id for id, raw in zip(ids, found, strict=True) if raw}

    async def holds(self, ids: Collection[str]) -> bool:
        fields = [f"row:{origin}:{id}" for origin in ("audit", "correction") for id in ids]
        return any(await self.client.hmget(self._labels, fields))

    async def catch_up(self) -> None:
        """Returns once Redis holds all that the topic held at the call. Any number may run at once."""
        kafka, topics = self.config.kafka, [self.stream.corrections_topic]
        async with open_admin(kafka) as admin, open_consumer(kafka) as reader:
            while True:
                firsts, _ = await read_bounds(admin, reader, kafka, topics)
                stored = await self.client.hmget(self._labels, list(map(_offset_field, firsts)))
                reached = {each: int(raw or 0) for each, raw in zip(firsts, stored, strict=True)}
                # After the offsets, or one that another reader has just moved would seem to be past the end.
                ends = (await read_bounds(admin, reader, kafka, topics))[1]
                steps = follow(reader, kafka, dict(reached), firsts, {each: ends[each] for each in firsts})
                with suppress(WatchError):  # another reader got there first, or Redis was wiped: look again
                    async with aclosing(steps):
                        async for step in steps:
                            await self._apply(step, reached)
                            reached[step.partition] = step.end
                    return

    async def _apply(self, step: Step, reached: Offsets) -> None:
        forgotten, extra_fields = self.folder.forgotten.ids(), self.folder.extra_fields()
        register = self.folder.register().renamed(self.stream.rename)
        changes = [
            (field, row and _excusing(row, register))
            for record in step.records
            for field, row in self._changes(record, forgotten, extra_fields)
        ]
        fields = [field for field, _ in changes]
        offsets = {_offset_field(partition): offset for partition, offset in reached.items()}
        moved = {_offset_field(step.partition): step.end}
        async with self.client.pipeline() as pipeline:
            await pipeline.watch(self._labels)
            found = await pipeline.hmget(self._labels, [*offsets, *fields])
            if [int(raw or 0) for raw in found[: len(offsets)]] != list(offsets.values()):
                raise WatchError
            stored = zip(fields, found[len(offsets) :], strict=True)
            before = {field: raw and self.read(raw, StoredRow) for field, raw in stored}
            after = dict(before)
            for field, row in changes:
                held = after[field]
                if row is None or not held or (row.revision, row.time) >= (held.revision, held.time):
                    after[field] = row
            tallies = Counter(name for row in after.values() if row for name in tallies_of(row))
            tallies.subtract(name for row in before.values() if row for name in tallies_of(row))

            pipeline.multi()
            if not any(offsets.values()):
                pipeline.delete(self._tallies)
            for name, difference in tallies.items():
                pipeline.hincrby(self._tallies, name, difference)
            if gone := [field for field, row in after.items() if not row]:
                pipeline.hdel(self._labels, *gone)
            pipeline.hset(self._labels, mapping={f: encode(row) for f, row in after.items() if row} | moved)
            await pipeline.execute()

    def _changes(
        self, record: ConsumerRecord, forgotten: Collection[str], extra_fields: list[str]
    ) -> list[Change]:
        key, ids = record.key or b"", self.folder.ids
        written = key.removeprefix(AUDIT_KEY).decode(errors="replace")
        id, audit = ids.of(written), is_audit(record)
        if audit and record.value is None and id != written:
            return []  # the upgrade has moved this label to a key of today's form
        try:
            if record.value is None or id in forgotten:
                row = None
            else:
                row = self._audit(id, record.value) if audit else self._row(id, record, extra_fields)
        except (BadRecord, PaidanError):  # the worker makes a dead letter of it
            return []
        if audit:
            return [(f"row:audit:{id}", row)]
        # It also replaces a correction that came from format 1, under its hash.
        return [
            *((f"row:correction:{form}", None) for form in ids.forms(id) - {id}),
            (f"row:correction:{id}", row),
        ]

    def _audit(self, id: str, raw: bytes) -> StoredRow:
        """Kafka holds format 1's labels until it has compacted them away."""
        row = self.read(raw, StoredRow)
        return replace(row, id=id, message=masked(row.message)) if is_outdated(raw, StoredRow) else row

    def _row(self, id: str, source: ConsumerRecord, extra_fields: list[str]) -> StoredRow:
        correction = decode_correction(source.key, source.value, self.name, self.stream)
        record, input = correction.record, correction.input
        return StoredRow(
            id=id,
            message=masked(with_extra_fields(input.message, input.raw, extra_fields)),
            label=None if record.closed or correction.to_review else record.label,
            origin="correction",
            time=source.timestamp / 1000,
            revision=record.revision,
            by=mask_numbers(record.by or ""),
            model=record.model,
            routed_as=record.previous_label,
            dispatched=not correction.from_review,
        )
