"""Where a correction sends a message, and what is sent. Nothing here touches Kafka."""

from collections.abc import Iterable
from zlib import crc32

import msgspec
from msgspec.structs import replace

from schemas.corrections import Correction
from schemas.raw_json import top_level
from schemas.records import RoutedRecord, encode
from schemas.routes import Routes
from worker.stream.corrections.resolving import Claim, Place, Verdict

NO_MESSAGE = msgspec.Raw(b"{}")


def claim_of(
    correction: Correction, original: bytes, place: Place, routes: Routes, replayed: bool = False
) -> Claim:
    record, fields, review = correction.record, top_level(original), routes.stream.review_topic

    def topic_for(label: str | None) -> str:
        return (label and routes.topic(label, fields)) or review

    goes_to = review if correction.to_review else topic_for(record.label)
    outcome = encode([record.label, correction.to_review, record.closed])
    return Claim(
        revision=record.revision,
        verdict=Verdict(crc32(outcome), crc32(encode(record.by))),
        place=place,
        held_by=record.sent_to or topic_for(record.previous_label),
        goes_to=None if record.closed else goes_to,
        confirms=correction.confirms,
        replayed=replayed,
    )


def forward(
    record: RoutedRecord, original: bytes, holder: str | None, withdraw_from: Iterable[str], routes: Routes
) -> list[tuple[str, RoutedRecord]]:
    """The message for its new holder, unless it is closed, and then the withdrawals."""
    decided = replace(
        record,
        label=routes.register.name(record.label),
        decided_by="person",
        confidence=1.0,
        rule=None,
        review=holder == routes.stream.review_topic,
        review_reason=None,
        phrases=(),
        restated=False,
        sent_to=holder,
        message=msgspec.Raw(original),
    )
    withdrawal = replace(decided, withdrawn=True, summary=None, sent_to=None, message=NO_MESSAGE)
    return [*([(holder, decided)] if holder else []), *((topic, withdrawal) for topic in withdraw_from)]
