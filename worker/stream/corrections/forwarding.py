"""Where a correction that counts is sent. Nothing here touches Kafka."""

import msgspec
from msgspec.structs import replace

from schemas.corrections import Correction
from schemas.raw_json import top_level
from schemas.records import RoutedRecord
from schemas.routes import Routes

NO_MESSAGE = msgspec.Raw(b"{}")


def forward(correction: Correction, original: bytes, routes: Routes) -> list[tuple[str, RoutedRecord]]:
    """The message for its new holder, unless it is closed, and then the withdrawals."""
    record, fields, stream = correction.record, top_level(original), routes.stream
    holder = None
    if not record.closed:
        department = None if correction.to_review else routes.topic(record.label, fields)
        holder = department or stream.review_topic
    decided = replace(
        record,
        label=routes.register.name(record.label),
        decided_by="person",
        confidence=1.0,
        rule=None,
        review=holder == stream.review_topic,
        review_reason=None,
        phrases=(),
        restated=False,
        sent_to=holder,
        message=msgspec.Raw(original),
    )
    # A withdrawal holds no text: it can reach a department that never had the message.
    withdrawal = replace(decided, withdrawn=True, summary=None, sent_to=None, message=NO_MESSAGE)
    others = [topic for topic in _possible_holders(correction, fields, routes) if topic != holder]
    return [*([(holder, decided)] if holder else []), *((topic, withdrawal) for topic in others)]


def _possible_holders(correction: Correction, fields: dict[str, msgspec.Raw], routes: Routes) -> list[str]:
    """A first correction knows where the message is. After that, compaction can have hidden a move."""
    record, stream = correction.record, routes.stream
    everywhere = [*stream.route_topics, stream.review_topic]
    before = stream.review_topic if correction.from_review else record.sent_to
    if before is None and record.previous_label:
        before = routes.topic(record.previous_label, fields)
    return [before] if record.revision == 1 and before in everywhere else everywhere
