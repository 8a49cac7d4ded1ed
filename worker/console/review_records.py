"""What a record means for the review queue, and the correction that a choice makes. No Kafka or Redis."""

from typing import cast

from aiokafka import ConsumerRecord
from msgspec.structs import replace

from models.store.ids import StoredIds
from models.text.masking import mask_numbers
from schemas.config.stream import Stream
from schemas.console import Choice, QueueEntry, ReviewCard
from schemas.corrections import Correction, correct, routed_of
from schemas.inputs import decode_input
from schemas.raw_json import top_level
from schemas.records import Closure, RoutedRecord
from worker.kafka.reading import time_of
from worker.state.desk import Offered, Settled, masked_card
from worker.stream.corrections.following import correction_in
from worker.stream.promotion import routes_in_force


def routed_in(record: ConsumerRecord, name: str) -> RoutedRecord | None:
    """None for a rule's copy, which cannot be corrected, and for whatever else others put in the topic."""
    routed = routed_of(record.value)
    return routed if routed and routed.stream == name and not routed.copy else None


def event_of(record: ConsumerRecord, name: str, stream: Stream, ids: StoredIds) -> Offered | Settled | None:
    """Raises BadRecord for a message in review that today's field names cannot read."""
    if record.topic == stream.corrections_topic:
        correction = correction_in(record, name, stream)
        return _settled(correction.record, ids) if isinstance(correction, Correction) else None
    if not (routed := routed_in(record, name)):
        return None
    if routed.withdrawn:
        return _settled(routed, ids)
    time = time_of(record)
    entry = QueueEntry(revision=routed.revision, time=time, partition=record.partition, offset=record.offset)
    return Offered(entry, _card(ids.of(routed.id), routed, time, stream))


def _settled(routed: RoutedRecord, ids: StoredIds) -> Settled:
    return Settled(ids.of(routed.id), routed.revision, routed.by or "")


def _card(id: str, routed: RoutedRecord, time: float, stream: Stream) -> ReviewCard:
    raw = bytes(routed.message)
    topic = routes_in_force(stream).topic(routed.label, top_level(raw))
    routable = topic and topic != stream.review_topic
    card = ReviewCard(
        id=id,
        time=time,
        message=decode_input(raw, stream.fields.names, len(raw)).message,
        summary=routed.summary or "",
        label=mask_numbers(routed.label),
        candidates=routed.candidates,
        phrases=tuple(phrase.text for phrase in routed.phrases),
        reason=routed.review_reason
        or ("no_route" if not routable else "returned" if routed.revision else "unsure"),
        by=mask_numbers(routed.by or ""),
    )
    return masked_card(card)


def correction_of(original: RoutedRecord, choice: Choice, stream: Stream) -> RoutedRecord:
    before = replace(
        original,
        revision=choice.revision - 1,
        label=choice.previous_label or original.label,
        sent_to=stream.review_topic,
    )
    return correct(before, choice.by, choice.label, closed=cast(Closure, choice.closed) or None)
