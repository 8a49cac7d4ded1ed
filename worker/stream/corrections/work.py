"""The work on a batch of corrections, from records to deliveries."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, ConsumerRecord
from aiokafka.admin import AIOKafkaAdminClient
from msgspec.structs import replace

from schemas.config import Config
from schemas.corrections import AUDIT_KEY, Correction, decode_correction
from schemas.inputs import Input, find_id
from schemas.records import BadRecord, RecordLocation, RoutedRecord, encode
from worker.kafka.clients import Offsets
from worker.kafka.reading import find, read_between, read_bounds
from worker.stream import metrics
from worker.stream.corrections.forwarding import forward
from worker.stream.corrections.ledger import Entry, Resolution, resolve
from worker.stream.deliveries import Delivery, dead_letter, default_id, portal_headers, rows_in
from worker.stream.promotion import routes_in_force

log = logging.getLogger(__name__)


class CorrectionWork:
    """It reads every partition, since producers differ in where they put a key."""

    def __init__(
        self,
        config: Config,
        name: str,
        admin: AIOKafkaAdminClient,
        follower: AIOKafkaConsumer,
        finder: AIOKafkaConsumer,
    ) -> None:
        self._name, self._stream, self._kafka = name, config.streams[name], config.kafka
        self._admin, self._follower, self._finder = admin, follower, finder
        self._known: dict[bytes, list[Entry]] = {}
        self._read: Offsets = {}
        self._incomplete_below: dict[int, int] = {}

    async def catch_up(self) -> None:
        kafka, topics = self._kafka, [self._stream.corrections_topic]
        firsts, ends = await read_bounds(self._admin, self._follower, kafka, topics)
        starts = {each: max(first, self._read.get(each, 0)) for each, first in firsts.items()}
        seen: Counter[int] = Counter()
        async for records in read_between(self._follower, kafka, starts, ends):
            seen[records[0].partition] += len(records)
            for record in records:
                self._note(record)
        for each, end in ends.items():
            if seen[each.partition] < end - self._read.get(each, 0):
                self._incomplete_below[each.partition] = end
        self._read = ends

    async def deliveries(self, records: Sequence[ConsumerRecord]) -> list[Delivery]:
        records = [record for record in records if _is_correction(record)]
        if records:
            await self.catch_up()
        deliveries, resolved = [], []
        for record in records:
            try:
                correction = self._decode(record)
            except BadRecord as problem:
                deliveries.append(dead_letter(self._stream, record, problem, find_id(record.value, "id")))
            else:
                resolution = self._resolve(record, correction)
                resolved.append((record, correction, resolution, self._needs(resolution, correction)))
        wanted = {needed for *_, needed in resolved if needed}
        found = await find(self._admin, self._finder, self._kafka, wanted)
        for record, correction, resolution, needed in resolved:
            metrics.CORRECTIONS.labels(self._name, resolution.action).inc()
            fetched = found.get(needed) if needed else None
            deliveries += self._carry_out(resolution.action, record, correction, fetched)
        return deliveries

    def _decode(self, record: ConsumerRecord) -> Correction:
        return decode_correction(record.key, record.value, self._name, self._stream)

    def _note(self, record: ConsumerRecord) -> None:
        if record.value is None:
            self._known.pop(record.key, None)  # forgotten, so nothing may write it into the topic again
        elif _is_correction(record):
            with suppress(BadRecord):
                entry = _entry(record, self._decode(record))
                self._known.setdefault(record.key, []).append(entry)

    def _resolve(self, record: ConsumerRecord, correction: Correction) -> Resolution:
        entry, known = _entry(record, correction), self._known.get(record.key, [])
        complete = all(each.offset >= self._incomplete_below.get(each.partition, 0) for each in known)
        return resolve(entry, known if entry in known else [entry, *known], complete)

    def _needs(self, resolution: Resolution, correction: Correction) -> RecordLocation | None:
        """The record that must be fetched to carry the resolution out."""
        winner, source = resolution.winner, correction.record.source
        if resolution.action == "repeat_winner":
            return RecordLocation(self._stream.corrections_topic, winner.partition, winner.offset)
        from_the_input = source and source.topic == self._stream.topic
        return source if resolution.action == "forward" and from_the_input else None

    def _carry_out(
        self, action: str, record: ConsumerRecord, correction: Correction, fetched: ConsumerRecord | None
    ) -> list[Delivery]:
        corrected = correction.record

        def to(topic: str, routed: RoutedRecord, like: ConsumerRecord) -> Delivery:
            beside = record.partition if topic == record.topic else None
            return Delivery(
                topic, like.key, encode(routed), portal_headers(like.headers), like.partition, beside,
                origin=record, id=corrected.id, routed=routed,
            )  # fmt: skip

        if action == "restate":
            restated = replace(corrected, revision=corrected.revision + 1, restated=True)
            return [to(record.topic, restated, record)]
        if action == "repeat_winner" and fetched:
            return [to(record.topic, self._decode(fetched).record, fetched)]
        if action != "forward":
            return []
        routes = routes_in_force(self._stream)
        if not (corrected.closed or corrected.label in routes):
            metrics.UNKNOWN_LABELS.labels(self._name).inc()
            log.warning(
                "a correction's label has no route, so it goes to review", extra={"stream": self._name}
            )
        # Whoever corrects a record has usually parsed and rewritten it, so its message is a last resort.
        original = self._original(corrected.id, fetched) if fetched else None
        forwarded = forward(correction, original or correction.input.raw, routes)
        return [to(topic, routed, fetched if original else record) for topic, routed in forwarded]

    def _original(self, id: str, record: ConsumerRecord) -> bytes | None:
        """None if the offset holds another message, as it can once a topic has been made anew."""
        for origin, row in rows_in(record, self._stream):
            if isinstance(row, Input) and id == (row.id or default_id(origin)):
                return row.raw
        return None


def _is_correction(record: ConsumerRecord) -> bool:
    return record.value is not None and not (record.key or b"").startswith(AUDIT_KEY)


def _entry(record: ConsumerRecord, correction: Correction) -> Entry:
    return Entry.of(correction, record.timestamp, record.partition, record.offset)
