"""What is published for an input record: a routed record, a dead letter, a status."""

import dataclasses
import re

import msgspec
from aiokafka import ConsumerRecord

from schemas.config.stream import Stream
from schemas.envelopes import BadInput, Row, decode_record
from schemas.errors import PaidanError
from schemas.records import BadRecord, Cause, Outcome, RecordLocation, RoutedRecord, StatusRecord, encode
from worker.kafka.patches.batches import CorruptBatch
from worker.kafka.publisher import Headers, Outgoing
from worker.kafka.reading import location_of

OURS = "paidan-"
CAUSE = "paidan-cause"
DETAIL = "paidan-detail"
ID = "paidan-id"
SOURCE = "paidan-source"  # where the message was first read; a replayed record carries it along
READ_AT = "paidan-read-at"  # where it was read this time
ROW = "paidan-row"  # the value is one row, with no envelope. It holds the row's place in one, or nothing
REMADE = "paidan-remade"  # which topic of that name the source is, unless it is the first
COPY_TO = "paidan-copy-to"  # the message has been dealt with, and only its copy for this topic is owed
PRODUCED_AT = "paidan-produced-at"
TRUNCATED = "paidan-truncated"

_LOCATION = re.compile(r"([A-Za-z0-9._-]{1,249}):([0-9]{1,9}):([0-9]{1,18})")
_PLACE = re.compile(r"[0-9]{1,9}")
_MARK = re.compile(r"[0-9a-f]{8}")


class Delivery(Outgoing, kw_only=True, gc=False):
    origin: ConsumerRecord
    id: str
    routed: RoutedRecord | None = None
    cause: Cause | None = None

    @property
    def is_copy(self) -> bool:
        """A rule's copy, or its dead letter. Neither says what became of the message."""
        return self.routed.copy if self.routed else COPY_TO in dict(self.headers)


def header_text(headers: Headers, name: str) -> str:
    return (dict(headers).get(name) or b"").decode(errors="replace")


def location_in(headers: Headers, name: str) -> RecordLocation | None:
    match = _LOCATION.fullmatch(header_text(headers, name))
    return RecordLocation(match[1], int(match[2]), int(match[3])) if match else None


def source_of(record: ConsumerRecord) -> RecordLocation:
    replayed = location_in(record.headers, SOURCE) if record.headers else None
    return replayed or location_of(record)


def rows_in(record: ConsumerRecord, stream: Stream) -> list[tuple[ConsumerRecord, Row]]:
    """Each row, with the record that stands for it.

    One of several gets a record of its own, so that it dies alone and is replayed alone. An only row keeps
    its envelope, which can then be replayed under better settings.
    """
    if isinstance(record, CorruptBatch):
        return [(record, BadInput(None, corruption(record), record.value))]
    unwrapped = ROW in dict(record.headers) if record.headers else False
    rows = decode_record(record.value, stream, unwrapped)
    if len(rows) == 1:
        return [(record, rows[0])]
    return [
        (record if isinstance(row, str) else _row_record(record, place, row.raw), row)
        for place, row in enumerate(rows)
    ]


def corruption(batch: CorruptBatch) -> BadRecord:
    return BadRecord("corrupt", f"offsets {batch.unread[0]} to {batch.unread[-1]} fail their checksum")


def _row_record(record: ConsumerRecord, place: int, raw: bytes | None) -> ConsumerRecord:
    return dataclasses.replace(record, value=raw, headers=[*record.headers, (ROW, b"%d" % place)])


def row_header(headers: Headers) -> Headers:
    return [header for header in headers if header[0] == ROW]


def replay_headers(headers: Headers) -> Headers:
    """What a dead letter carries along, besides its source, to get the same default id and outcome again."""
    return [header for header in headers if header[0] in (ROW, REMADE, COPY_TO)]


def default_id(record: ConsumerRecord) -> str:
    """For a message that has none. It is the same after a replay."""
    id = str(source_of(record))
    if _PLACE.fullmatch(place := header_text(record.headers, ROW)):
        id += f":{place}"
    if _MARK.fullmatch(mark := header_text(record.headers, REMADE)):
        id += f"@{mark}"
    return id


def portal_headers(headers: Headers) -> Headers:
    return [header for header in headers if not header[0].startswith(OURS)] if headers else ()


def dispatch(topic: str, routed: RoutedRecord, origin: ConsumerRecord) -> Delivery:
    value, headers = encode(routed), portal_headers(origin.headers)
    return Delivery(
        topic, origin.key, value, headers, origin.partition, origin=origin, id=routed.id, routed=routed
    )


def dead_letter(
    stream: Stream, origin: ConsumerRecord, problem: BadRecord, id: str | None = None
) -> Delivery:
    id = id or default_id(origin)
    ours = {
        CAUSE: problem.cause,
        DETAIL: str(problem),
        ID: id,
        SOURCE: str(source_of(origin)),
        READ_AT: str(location_of(origin)),
        PRODUCED_AT: str(origin.timestamp),
    }
    headers = [
        *portal_headers(origin.headers),
        *replay_headers(origin.headers),
        *((name, text.encode()) for name, text in ours.items()),
    ]
    return Delivery(
        stream.dead_topic, origin.key, origin.value, headers, origin.partition,
        origin=origin, id=id, cause=problem.cause,
    )  # fmt: skip


def instead_of(refused: Delivery, stream: Stream) -> Delivery:
    """What to try when a delivery is too large for its topic: a dead letter, then ever shorter ones."""
    if refused.routed:
        detail = f"the routed record is larger than max.message.bytes of {refused.topic}"
        origin = refused.origin
        if refused.routed.copy and COPY_TO not in dict(origin.headers):
            origin = dataclasses.replace(origin, headers=[*origin.headers, (COPY_TO, refused.topic.encode())])
        return dead_letter(stream, origin, BadRecord("rejected", detail), refused.id)
    if TRUNCATED in dict(refused.headers) and not (refused.value or refused.key):
        raise PaidanError(f"{refused.topic} refuses even an empty dead letter. Raise its max.message.bytes.")
    ours = {name: text for name, text in refused.headers if name.startswith(OURS)}
    ours[TRUNCATED] = str(len(refused.origin.value or b"")).encode()
    # The bulk can be in the key or the portal's headers as well as in the value.
    key, value = (part and part[: len(part) // 2] for part in (refused.key, refused.value))
    return msgspec.structs.replace(refused, key=key, value=value, headers=list(ours.items()))


def outcome_of(routed: RoutedRecord | None) -> Outcome:
    if routed is None:
        return "dead"
    return "closed" if routed.closed else "review" if routed.review else "routed"


def status_of(delivery: Delivery, name: str) -> StatusRecord:
    routed = delivery.routed
    return StatusRecord(
        stream=name,
        id=delivery.id,
        revision=routed.revision if routed else 0,
        outcome=outcome_of(routed),
        topic="" if routed and routed.closed else delivery.topic,
        label=routed.label if routed else None,
        cause=delivery.cause,
    )
