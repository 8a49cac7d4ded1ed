"""The work on one batch, from input records to deliveries. It runs on the model's thread."""

import time
from collections.abc import Sequence

from aiokafka import ConsumerRecord

from models.classifier import Classifier
from schemas.config import Worker
from schemas.config.stream import Stream
from schemas.records import BadRecord, decode_input, routed_record, with_extra_fields
from worker.stream import metrics
from worker.stream.deliveries import Delivery, dead_letter, dispatch, source_of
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
        self.size = min(FIRST_BATCH, settings.max_batch)

    def deliveries(self, records: Sequence[ConsumerRecord]) -> list[Delivery]:
        """At least one for every record."""
        if not records:
            return []
        name, stream, fields = self._name, self._stream, self._stream.fields.names
        started = time.perf_counter()
        deliveries, readable = [], []
        with metrics.STAGE_SECONDS.labels(name, "decode").time():
            for record in records:
                try:
                    readable.append((record, decode_input(record.value, fields, stream.max_bytes)))
                except BadRecord as problem:
                    deliveries.append(dead_letter(stream, record, problem))
            messages = [with_extra_fields(each.message, each.raw, self._extra_fields) for _, each in readable]
        with metrics.STAGE_SECONDS.labels(name, "infer").time():
            decisions = self._isolator.decide(messages)
        with metrics.STAGE_SECONDS.labels(name, "route").time():
            for (record, input), decision in zip(readable, decisions, strict=True):
                if isinstance(decision, BadRecord):
                    deliveries.append(dead_letter(stream, record, decision))
                    continue
                source = source_of(record)
                id = input.id or str(source)
                decided = routed_record(name, id, decision, self.version, input.raw, source)
                for topic, routed in self._router.route(decided, input.message):
                    deliveries.append(dispatch(topic, routed, record))
        metrics.BATCH_SIZE.labels(name).observe(len(records))
        metrics.count_decisions(name, decisions)
        self.size = next_size(self.size, len(records), time.perf_counter() - started, self._settings)
        return deliveries
