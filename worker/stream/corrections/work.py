"""The work on a batch of corrections, from records to deliveries and changes to the ledger."""

import logging
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence

from aiokafka import AIOKafkaConsumer, ConsumerRecord
from aiokafka.admin import AIOKafkaAdminClient
from msgspec.structs import replace

from schemas.config import Config
from schemas.corrections import Correction, routed_of
from schemas.errors import PaidanError
from schemas.inputs import Input, find_id
from schemas.records import BadRecord, RecordLocation, RoutedRecord, encode
from worker.kafka.clients import deadline, until_answered
from worker.kafka.publisher import Outgoing
from worker.kafka.reading import find
from worker.stream import metrics
from worker.stream.corrections.following import correction_in, is_audit
from worker.stream.corrections.forwarding import claim_of, forward
from worker.stream.corrections.importing import corrections_backlog
from worker.stream.corrections.ledger import Buckets, Ledger, digest_of
from worker.stream.corrections.resolving import Place, resolve
from worker.stream.deliveries import SOURCE, Delivery, dead_letter, default_id, portal_headers, rows_in
from worker.stream.promotion import routes_in_force
from worker.stream.remade import InputTopic

log = logging.getLogger(__name__)

Fetched = dict[RecordLocation, ConsumerRecord]


class CorrectionWork:
    """A batch must be published, with `ledger_records`, before the next is begun."""

    def __init__(
        self,
        config: Config,
        name: str,
        admin: AIOKafkaAdminClient,
        reader: AIOKafkaConsumer,
        lag_reader: AIOKafkaConsumer,
    ) -> None:
        self._config, self._name, self._stream, self._kafka = config, name, config.streams[name], config.kafka
        self._admin, self._reader, self._lag_reader = admin, reader, lag_reader
        self._ledger = Ledger(self._stream, self._kafka, admin, reader)
        self.ledger_records: list[Outgoing] = []

    async def open_ledger(self) -> None:
        backlog = await corrections_backlog(self._config, self._name, self._admin)
        await self._ledger.catch_up()
        self._reader.unsubscribe()
        if not self._ledger.exists and backlog.starts != backlog.firsts:
            raise PaidanError(
                f"{self._stream.ledger_topic} does not say who holds the messages corrected so far. "
                "Run `paidan init --create-topics`, which fills it."
            )

    async def deliveries(
        self, records: Sequence[ConsumerRecord], input_now: Callable[[], Awaitable[InputTopic]]
    ) -> list[Delivery]:
        records = [record for record in records if not is_audit(record)]
        corrections = [correction_in(record, self._name, self._stream) for record in records]
        buckets, reachable = await self._look_up(records)
        sources = [each.record.source for each in corrections if isinstance(each, Correction)]
        originals = await self._find(each for each in sources if each and each.topic == self._stream.topic)
        if originals:
            input = await input_now()  # after the fetch, or a later topic could pass for an earlier
            originals = dict(zip(originals, input.marked([*originals.values()]), strict=True))
        deliveries = []
        for record, correction in zip(records, corrections, strict=True):
            if correction is None:
                deliveries += self._forget(record, buckets)
            elif isinstance(correction, BadRecord):
                deliveries.append(dead_letter(self._stream, record, correction, find_id(record.value, "id")))
            else:
                deliveries += await self._carry_out(record, correction, buckets, originals, reachable)
        self._reader.unsubscribe()  # or it would go on fetching between batches
        self.ledger_records = buckets.changes(self._stream.ledger_topic) + self._ledger.directory_if_due()
        return deliveries

    async def _look_up(self, records: Sequence[ConsumerRecord]) -> tuple[Buckets, frozenset[str]]:
        """The messages' entries, and the topics that a withdrawal may be sent to."""
        ledger = self._ledger
        async with deadline(self._kafka, "measuring the ledger"):
            # The last batch's transaction is acknowledged a moment before `reader` is shown its records.
            ends = await until_answered(lambda: self._lag_reader.end_offsets([ledger.partition]))
            existing = await until_answered(self._admin.list_topics)
        await ledger.catch_up(ends[ledger.partition])
        buckets = await ledger.buckets_for([digest_of(record.key) for record in records if record.key])
        return buckets, ledger.topics.intersection(existing)

    async def _find(self, locations: Iterable[RecordLocation]) -> Fetched:
        return await find(self._admin, self._reader, self._kafka, set(locations))

    def _forget(self, tombstone: ConsumerRecord, buckets: Buckets) -> list[Delivery]:
        """This worker may have written a winner back since the tombstone was sent, so it sends another."""
        digest = digest_of(tombstone.key or b"")
        entry = buckets.get(digest)
        if not (entry and entry.place):
            return []
        buckets.put(digest, replace(entry, place=None))
        partition, id = entry.place.partition, tombstone.key.decode()
        return [Delivery(tombstone.topic, tombstone.key, None, partition=partition, origin=tombstone, id=id)]

    async def _carry_out(
        self,
        record: ConsumerRecord,
        correction: Correction,
        buckets: Buckets,
        originals: Fetched,
        reachable: Collection[str],
    ) -> list[Delivery]:
        corrected, digest, routes = correction.record, digest_of(record.key), routes_in_force(self._stream)
        original, input_record = self._original(correction, originals)
        place = Place(record.partition, record.offset, record.timestamp)
        claim = claim_of(correction, original, place, routes, replayed=SOURCE in dict(record.headers))
        resolution = resolve(claim, buckets.get(digest))
        buckets.put(digest, resolution.entry)
        metrics.CORRECTIONS.labels(self._name, resolution.action).inc()

        def to(topic: str, routed: RoutedRecord, like: ConsumerRecord) -> Delivery:
            beside = record.partition if topic == record.topic else None
            return Delivery(
                topic, like.key, encode(routed), portal_headers(like.headers), like.partition, beside,
                origin=record, id=corrected.id, routed=routed,
            )  # fmt: skip

        if resolution.action == "restate":
            restated = replace(corrected, revision=corrected.revision + 1, restated=True)
            return [to(record.topic, restated, record)]
        if resolution.action == "repeat_winner" and (won := resolution.entry.place):
            found = await self._find([RecordLocation(record.topic, won.partition, won.offset)])
            return [
                to(record.topic, winner, each)
                for each in found.values()
                if each.key == record.key and (winner := routed_of(each.value))
            ]
        if resolution.action != "forward":
            return []
        if not (corrected.closed or corrected.label in routes):
            metrics.UNKNOWN_LABELS.labels(self._name).inc()
            self._warn("a correction's label has no route, so it goes to review")
        # `sent_to` comes from whoever corrects, and must not choose just any topic to write to.
        holders = [topic for topic in resolution.withdraw_from if topic in reachable]
        if len(holders) < len(resolution.withdraw_from):
            self._warn("a corrected message's holder is not one of the stream's topics, so it is not told")
        forwarded = forward(corrected, original, claim.goes_to, holders, routes)
        return [to(topic, routed, input_record or record) for topic, routed in forwarded]

    def _original(self, correction: Correction, originals: Fetched) -> tuple[bytes, ConsumerRecord | None]:
        """Whoever corrects a record has usually parsed and rewritten it, so its message is a last resort."""
        source = correction.record.source
        if source in originals:
            for origin, row in rows_in(originals[source], self._stream):
                # The offset can hold another message, once a topic has been made anew.
                if isinstance(row, Input) and correction.record.id == (row.id or default_id(origin)):
                    return row.raw, originals[source]
        return correction.input.raw, None

    def _warn(self, event: str) -> None:
        log.warning(event, extra={"stream": self._name})
