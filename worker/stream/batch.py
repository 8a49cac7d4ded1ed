"""The work on one batch, from input records to deliveries. It runs on the model's thread."""

import time
from collections.abc import Sequence

from aiokafka import ConsumerRecord

from schemas.envelopes import BadInput
from schemas.inputs import Input
from schemas.records import BadRecord
from worker.stream import metrics
from worker.stream.deciding import FIRST_BATCH, Arrival, Decider, Routed, next_size
from worker.stream.deliveries import (
    COPY_TO,
    Delivery,
    dead_letter,
    default_id,
    dispatch,
    header_text,
    rows_in,
    source_of,
)


class BatchWork:
    def __init__(self, decider: Decider) -> None:
        self._decider, self._name, self._stream = decider, decider.name, decider.stream
        self.version, self.errors = decider.version, decider.errors
        self.start_small()

    def start_small(self) -> None:
        # An envelope can hold many rows.
        self.size = 1 if self._stream.envelope else min(FIRST_BATCH, self._decider.settings.max_batch)

    def deliveries(self, records: Sequence[ConsumerRecord]) -> list[Delivery]:
        """At least one for every row that is not skipped."""
        if not records:
            return []
        started = time.perf_counter()
        with metrics.STAGE_SECONDS.labels(self._name, "decode").time():
            readable, deliveries = self._decode(records)
        outcomes = self._decider.decide([arrival for _, arrival in readable])
        for (record, arrival), outcome in zip(readable, outcomes, strict=True):
            if isinstance(outcome, BadRecord):
                deliveries.append(dead_letter(self._stream, record, outcome, arrival.id))
            else:
                for topic, routed in _owed(outcome, record):
                    deliveries.append(dispatch(topic, routed, record))
        metrics.BATCH_SIZE.labels(self._name).observe(len(records))
        self.size = next_size(self.size, len(records), time.perf_counter() - started, self._decider.settings)
        return deliveries

    def _decode(
        self, records: Sequence[ConsumerRecord]
    ) -> tuple[list[tuple[ConsumerRecord, Arrival]], list[Delivery]]:
        """Each message with the record that it came in, and the dead letters."""
        stream, readable, dead = self._stream, [], []
        for record in records:
            for origin, row in rows_in(record, stream):
                if isinstance(row, Input):
                    readable.append((origin, Arrival(row, row.id or default_id(origin), source_of(origin))))
                elif isinstance(row, BadInput):
                    dead.append(dead_letter(stream, origin, row.problem, row.id))
                else:
                    metrics.SKIPPED.labels(self._name, row).inc()
        return readable, dead


def _owed(outcome: Routed, record: ConsumerRecord) -> Routed:
    """Replaying a copy's dead letter must not dispatch the message again."""
    if only := record.headers and header_text(record.headers, COPY_TO):
        return [(topic, routed) for topic, routed in outcome if routed.copy and topic == only]
    return outcome
