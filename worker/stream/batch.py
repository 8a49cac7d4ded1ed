"""The work on one batch, from input records to deliveries. It runs on the model's thread."""

import time
from collections.abc import Sequence

from aiokafka import ConsumerRecord

from models.classifier import Classifier
from schemas.config import Worker
from schemas.config.stream import Stream
from schemas.envelopes import BadInput
from schemas.inputs import Input
from schemas.records import BadRecord, routed_record
from training.progress import chunks
from worker.stream import metrics
from worker.stream.deliveries import Delivery, dead_letter, default_id, dispatch, rows_in, source_of
from worker.stream.isolation import FaultIsolator
from worker.stream.routing import Router

FIRST_BATCH = 32


def next_size(size: int, count: int, seconds: float, settings: Worker) -> int:
    """Aims a batch at `batch_seconds`. Only a full one raises the size: a few messages prove little."""
    fits = int(count * settings.batch_seconds / max(seconds, 1e-6))
    if seconds > settings.batch_seconds:
        return max(1, fits)
    return min(fits, 2 * size, settings.max_batch) if count >= size else size


class BatchWork:
    def __init__(self, name: str, stream: Stream, model: Classifier, settings: Worker) -> None:
        self._name, self._stream, self._settings = name, stream, settings
        self._extra_fields = model.extra_fields
        self._router = Router(name, stream, model.labels)
        self._isolator = FaultIsolator(model, settings.max_model_errors)
        self._isolator.warm()
        self.version = model.version
        self.size = 1 if stream.envelope else min(FIRST_BATCH, settings.max_batch)  # one can hold many rows

    def deliveries(self, records: Sequence[ConsumerRecord]) -> list[Delivery]:
        """At least one for every row that is not skipped."""
        if not records:
            return []
        name, stream, most = self._name, self._stream, self._settings.max_batch
        started = time.perf_counter()
        with metrics.STAGE_SECONDS.labels(name, "decode").time():
            readable, deliveries = self._decode(records)
        with metrics.STAGE_SECONDS.labels(name, "infer").time():
            messages = [input.message for _, input in readable]  # envelopes can make them more than a batch
            decisions = [each for some in chunks(messages, most) for each in self._isolator.decide(some)]
        with metrics.STAGE_SECONDS.labels(name, "route").time():
            for (record, input), decision in zip(readable, decisions, strict=True):
                id = input.id or default_id(record)
                if isinstance(decision, BadRecord):
                    deliveries.append(dead_letter(stream, record, decision, id))
                    continue
                decided = routed_record(name, id, decision, self.version, input.raw, source_of(record))
                for topic, routed in self._router.route(decided, input.message):
                    deliveries.append(dispatch(topic, routed, record))
        metrics.BATCH_SIZE.labels(name).observe(len(records))
        metrics.count_decisions(name, decisions)
        self.size = next_size(self.size, len(records), time.perf_counter() - started, self._settings)
        return deliveries

    def _decode(
        self, records: Sequence[ConsumerRecord]
    ) -> tuple[list[tuple[ConsumerRecord, Input]], list[Delivery]]:
        """Each message with the record that it came in, and the dead letters."""
        stream, readable, dead = self._stream, [], []
        for record in records:
            for origin, row in rows_in(record, stream, self._extra_fields):
                if isinstance(row, Input):
                    readable.append((origin, row))
                elif isinstance(row, BadInput):
                    dead.append(dead_letter(stream, origin, row.problem, row.id))
                else:
                    metrics.SKIPPED.labels(self._name, row).inc()
        return readable, dead
