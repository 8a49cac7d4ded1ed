"""`paidan tail`."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from typing import Annotated

import msgspec
import typer
from aiokafka import ConsumerRecord

from models.text.masking import cleaned
from schemas.config import Kafka, load_config
from schemas.inputs import FieldNames, decode_input
from schemas.raw_json import decode_json
from schemas.records import BadRecord, RoutedRecord, encode
from worker.cli.options import DEFAULT_CONFIG, ConfigFile, StreamName
from worker.cli.terminal import printable
from worker.kafka.reading import read_topics
from worker.stream.deliveries import CAUSE, DETAIL, ID, SOURCE, header_text

_ROUTED = msgspec.json.Decoder(RoutedRecord)
_ANY = msgspec.json.Decoder(msgspec.Raw)


def command(
    path: ConfigFile = DEFAULT_CONFIG,
    stream: StreamName = None,
    topic: Annotated[list[str] | None, typer.Option(help="Only this topic. May be repeated.")] = None,
    last: Annotated[int, typer.Option(min=0, help="Start this far back in each partition.")] = 5,
    from_start: Annotated[bool, typer.Option("--from-start", help="Start at the oldest record.")] = False,
    follow: Annotated[bool, typer.Option(help="Wait for more, until Ctrl-C.")] = True,
    json: Annotated[bool, typer.Option("--json", help="Whole records, as JSON Lines.")] = False,
) -> None:
    config = load_config(path)
    chosen = config.streams[config.choose(stream)]
    topics, back = topic or chosen.output_topics, None if from_start else last
    asyncio.run(print_arrivals(config.kafka, topics, chosen.fields.names, back, follow, json))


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
                message = cleaned(message)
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
    async with aclosing(read_topics(kafka, topics, last, follow)) as records:
        async for record in records:
            print(as_json(record) if json else as_line(record, fields, max(map(len, topics))), flush=True)
