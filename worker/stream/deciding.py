"""From inputs to routed records: the one step that the worker, `paidan serve` and the console share.

Nothing here reads or publishes a record.
"""

from collections.abc import Sequence

import msgspec

from models.classifier import Classifier
from schemas.config import Worker
from schemas.config.stream import Stream
from schemas.inputs import Input, with_extra_fields
from schemas.records import BadRecord, RecordLocation, RoutedRecord, routed_record
from training.progress import chunks
from worker.stream import metrics
from worker.stream.isolation import ErrorRate, FaultIsolator
from worker.stream.routing import Router

FIRST_BATCH = 32

Routed = list[tuple[str, RoutedRecord]]  # the topic and record of the message, then those of any copies


class Arrival(msgspec.Struct, frozen=True, gc=False):
    input: Input
    id: str  # the input's own, or the one that it was given
    source: RecordLocation | None = None


def next_size(size: int, count: int, seconds: float, settings: Worker) -> int:
    """Aims a batch at `batch_seconds`. Only a full one raises the size: a few messages prove little."""
    fits = int(count * settings.batch_seconds / max(seconds, 1e-6))
    if seconds > settings.batch_seconds:
        return max(1, fits)
    return min(fits, 2 * size, settings.max_batch) if count >= size else size


class Decider:
    """One version of a model, with one stream's rules and routes."""

    def __init__(self, name: str, stream: Stream, model: Classifier, settings: Worker) -> None:
        self.name, self.stream, self.settings = name, stream, settings
        self.version, self.runtime = model.version, model.runtime
        self.manifest, self.register = model.manifest, model.register
        self._extra_fields = model.extra_fields
        self._router = Router(name, stream, model.manifest.labels, model.register)
        self.errors = ErrorRate(settings.max_model_errors)
        self._isolator = FaultIsolator(model.renaming(stream.rename), self.errors)

    def warm(self) -> None:
        """Raises if the model is broken."""
        self._isolator.warm()

    def decide(self, arrivals: Sequence[Arrival]) -> list[Routed | BadRecord]:
        """What becomes of each, in order. Raises if the model is broken."""
        name, most = self.name, self.settings.max_batch  # envelopes can make them more than a batch
        with metrics.STAGE_SECONDS.labels(name, "infer").time():
            messages = [
                with_extra_fields(each.input.message, each.input.raw, self._extra_fields) for each in arrivals
            ]
            decisions = [each for some in chunks(messages, most) for each in self._isolator.decide(some)]
        metrics.count_decisions(name, decisions)
        outcomes: list[Routed | BadRecord] = []
        with metrics.STAGE_SECONDS.labels(name, "route").time():
            for arrival, decision in zip(arrivals, decisions, strict=True):
                if isinstance(decision, BadRecord):
                    outcomes.append(decision)
                    continue
                input = arrival.input
                record = routed_record(name, arrival.id, decision, self.version, input.raw, arrival.source)
                outcomes.append(self._router.route(record, input.message))
        return outcomes
