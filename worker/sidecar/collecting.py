"""Sorts routed records into the pool, the audit sample, the recent messages and the traffic counts."""

import heapq
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any
from zlib import crc32

from aiokafka import ConsumerRecord

from models.store.folder import ModelFolder
from models.text.masking import masked
from schemas.config import Config
from schemas.corrections import routed_of
from schemas.inputs import decode_input, with_extra_fields
from schemas.records import BadRecord, RoutedRecord
from schemas.stored import Origin, StoredRow
from worker.kafka.reading import time_of
from worker.state.audits import AuditSample, ticket
from worker.state.pool import UNSURE, Pool
from worker.state.recent import Recent
from worker.state.redis import DAY, HOUR
from worker.state.traffic import REVIEW, Traffic
from worker.stream.promotion import routes_in_force

TURNOVER = 20  # a full bucket takes one message in this many, so that it spans weeks and not hours

Arrival = tuple[float, RoutedRecord]


def first_decisions(records: Sequence[ConsumerRecord]) -> list[Arrival]:
    """Leaves out copies, corrections and withdrawals, and whatever else others put in these topics."""
    return [
        (time_of(record), routed)
        for record in records
        if (routed := routed_of(record.value))
        and routed.label
        and not (routed.revision or routed.copy or routed.withdrawn)
    ]


def _is_sure(routed: RoutedRecord, least: float) -> bool:
    """Of the label itself. A parent's confidence includes its units', whose messages must not teach it."""
    first = routed.candidates[0] if routed.candidates else routed
    return not routed.review and first.label == routed.label and first.confidence >= least


class Collector:
    def __init__(self, client: Any, config: Config, name: str) -> None:
        self._name, self._stream, self._settings = name, config.streams[name], config.learning
        self._pool, self._audits = Pool(client, config, name), AuditSample(client, config, name)
        self._traffic, self._recent = Traffic(client, config, name), Recent(client, config, name)
        self._folder = ModelFolder(self._stream.model)
        self._forgotten = self._folder.forgotten

    async def collect(self, arrivals: Sequence[Arrival]) -> None:
        """Repeating it changes nothing but the traffic counts."""
        since = time.time() - self._settings.retention_days * DAY
        arrivals = [(at, routed) for at, routed in arrivals if routed.stream == self._name and at >= since]
        if not arrivals:
            return
        self._extra_fields = self._folder.extra_fields()  # a new version may have come
        await self._pool.add(await self._for_pool(arrivals))
        await self._audits.add(await self._for_audit(arrivals))
        await self._recent.add(self._for_recent(arrivals))
        counts = Counter((int(at // HOUR), routed.label) for at, routed in arrivals)
        counts.update((int(at // HOUR), REVIEW) for at, routed in arrivals if routed.review)
        await self._traffic.add(counts)

    async def _for_pool(self, arrivals: Sequence[Arrival]) -> list[StoredRow]:
        sizes, chosen = Counter(await self._pool.sizes()), []
        routes = routes_in_force(self._stream)
        for at, routed in arrivals:
            if routed.decided_by in ("rule", "person") or routed.label not in routes:
                continue
            sure = _is_sure(routed, self._settings.min_confidence)
            bucket = routed.label if sure else UNSURE
            if sizes[bucket] < self._pool.cap(bucket) or crc32(routed.id.encode()) % TURNOVER == 0:
                sizes[bucket] += 1
                chosen.append(self._row(at, routed, "prediction" if sure else "unsure"))
        return self._forgotten.leave_out(row for row in chosen if row)

    async def _for_audit(self, arrivals: Sequence[Arrival]) -> list[StoredRow]:
        tickets = [
            (ticket(self._folder.ids.of(routed.id), at), index) for index, (at, routed) in enumerate(arrivals)
        ]
        cutoffs = await self._audits.cutoffs({int(number) for number, _ in tickets})
        chosen = []
        for day, cutoff in cutoffs.items():
            contenders = [(number, index) for number, index in tickets if day <= number < cutoff]
            for _, index in heapq.nsmallest(self._settings.audits_per_day, contenders):
                chosen.append(self._row(*arrivals[index], "audit"))
        return self._forgotten.leave_out(row for row in chosen if row)

    def _for_recent(self, arrivals: Sequence[Arrival]) -> list[StoredRow]:
        since = time.time() - self._recent.seconds
        rows = (self._row(at, routed, "recent") for at, routed in arrivals if at > since)
        return self._forgotten.leave_out(row for row in rows if row)

    def _row(self, at: float, routed: RoutedRecord, origin: Origin) -> StoredRow | None:
        """Of the citizen's fields, only those that a model can read are kept."""
        try:
            input = decode_input(bytes(routed.message), self._stream.fields.names, self._stream.max_bytes)
        except BadRecord:
            return None
        return StoredRow(
            id=self._folder.ids.of(routed.id),
            message=masked(with_extra_fields(input.message, input.raw, self._extra_fields)),
            label=routed.label if origin == "prediction" else None,
            origin=origin,
            time=at,
            model=routed.model,
            routed_as=routed.label,
            dispatched=not routed.review,
        )
