"""Shows what arrives in a stream's output topics. It joins no group, so it takes nothing from anyone."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

import msgspec
from aiokafka import ConsumerRecord

from schemas.config import Kafka
from schemas.records import BadRecord, FieldNames, RoutedRecord, decode_input, decode_json, encode
from worker.deliveries import CAUSE, DETAIL, ID, SOURCE, header_text
from worker.kafka import deadline, open_admin, open_consumer, read_between
from worker.terminal import printable
from worker.topics import partitions_of

_ROUTED = msgspec.json.Decoder(RoutedRecord)
_ANY = msgspec.json.Decoder(msgspec.Raw)


async def arrivals(
    kafka: Kafka, topics: Sequence[str], last: int | None, follow: bool
) -> AsyncGenerator[ConsumerRecord, None]:
    """The last records of each partition, or all of them, and then those that follow."""
    async with open_admin(kafka) as admin, open_consumer(kafka) as reader:
        async with deadline(kafka, "finding the topics"):
            partitions = await partitions_of(admin, topics)
            starts, ends = await reader.beginning_offsets(partitions), await reader.end_offsets(partitions)
        if last is not None:
            starts = {partition: max(start, ends[partition] - last) for partition, start in starts.items()}
        if not follow:
            async for records in read_between(reader, kafka, starts, ends):
                for record in records:
                    yield record
            return
        reader.assign(partitions)
        for partition, start in starts.items():
            reader.seek(partition, start)
        async for record in reader:
            yield record


def as_line(record: ConsumerRecord, fields: FieldNames, topic_width: int) -> str:
    if cause := header_text(record.headers, CAUSE):
        said = f"{header_text(record.headers, ID)}  {cause}: {header_text(record.headers, DETAIL)}"
    else:
        try:
            routed = decode_json(record.value or b"", _ROUTED)
            if routed.withdrawn:
                words = f"closed: {routed.closed}" if routed.closed else "withdrawn"
            else:
                message = decode_input(bytes(routed.message), fields, len(record.value)).message
                words = (message.title.strip() or message.text.strip())[:40]
            said = f"{routed.id}  {routed.label} {routed.confidence:.2f} {routed.decided_by}  {words}"
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, BadRecord):
            said = f"offset {record.offset} is not a routed record"
    return printable(f"{record.topic:{topic_width}}  {said}")


def as_json(record: ConsumerRecord) -> str:
    line: dict[str, object] = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
    if header_text(record.headers, CAUSE):
        line |= {name: header_text(record.headers, name) for name in (ID, CAUSE, DETAIL, SOURCE)}
        line["value"] = (record.value or b"").decode(errors="backslashreplace")
    else:
        try:
            line["value"] = decode_json(record.value or b"", _ANY)
        except (msgspec.DecodeError, RecursionError):
            line["value"] = (record.value or b"").decode(errors="backslashreplace")
    # In JSON a raw line break can only be white space between values.
    return encode(line).translate(None, b"\r\n").decode(errors="replace")


async def print_arrivals(
    kafka: Kafka, topics: Sequence[str], fields: FieldNames, last: int | None, follow: bool, json: bool
) -> None:
    async with aclosing(arrivals(kafka, topics, last, follow)) as records:
        async for record in records:
            print(as_json(record) if json else as_line(record, fields, max(map(len, topics))), flush=True)
