"""Where a correction that counts is sent. Nothing here touches Kafka."""

import msgspec
from msgspec.structs import replace

from schemas.config.stream import Stream
from schemas.corrections import Correction
from schemas.raw_json import top_level
from schemas.records import RoutedRecord
from worker.stream.routing import department

NO_MESSAGE = msgspec.Raw(b"{}")


def forward(correction: Correction, original: bytes, stream: Stream) -> list[tuple[str, RoutedRecord]]:
    """The message for its new holder, unless it is closed, and then the withdrawals."""
    record, fields = correction.record, top_level(original)
    holder = None
    if not record.closed:
        routed = not correction.to_review and stream.has_route(record.label)
        holder = (routed and department(stream, record.label, fields)) or stream.review_topic
    decided = replace(
        record,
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
    others = [topic for topic in _possible_holders(correction, fields, stream) if topic != holder]
    return [*([(holder, decided)] if holder else []), *((topic, withdrawal) for topic in others)]


def _possible_holders(correction: Correction, fields: dict[str, msgspec.Raw], stream: Stream) -> list[str]:
    """A first correction knows where the message is. After that, compaction can have hidden a move."""
    record, everywhere = correction.record, [*stream.route_topics, stream.review_topic]
    before = stream.review_topic if correction.from_review else record.sent_to
    if before is None and record.previous_label and stream.has_route(record.previous_label):
        before = department(stream, record.previous_label, fields)
    return [before] if record.revision == 1 and before in everywhere else everywhere
