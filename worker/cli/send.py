"""`paidan send`."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from schemas.config import Config, load_config
from schemas.errors import PaidanError
from schemas.inputs import STANDARD_FIELDS, FieldNames
from schemas.layout import AUTOMATIC, Layout
from schemas.raw_json import top_level
from schemas.records import encode
from training.reading import Row, batches, read_rows
from worker.cli.file_options import FORMATS, naming_bad_rows, reads_files
from worker.cli.options import DEFAULT_CONFIG, ConfigFile, StreamName
from worker.kafka.clients import deadline, open_admin
from worker.kafka.publisher import Outgoing, Publisher
from worker.kafka.topics import partitions_of
from worker.stream.deliveries import ROW

ROWS_AT_ONCE = 2000
BYTES_AT_ONCE = 2**24


@reads_files(labels=False)
def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=f"Messages, as {FORMATS}.")],
    path: ConfigFile = DEFAULT_CONFIG,
    stream: StreamName = None,
    layout: Layout = AUTOMATIC,
) -> None:
    config = load_config(path)
    name = config.choose(stream)
    with naming_bad_rows("were not sent. All others were.") as on_bad_row:
        sent = asyncio.run(send_rows(config, name, read_rows(file, on_bad_row, layout)))
        print(f"Sent {sent:,} {'message' if sent == 1 else 'messages'} to {config.streams[name].topic}.")


async def send_rows(config: Config, name: str, rows: Iterable[Row]) -> int:
    stream, sent = config.streams[name], 0
    async with open_admin(config.kafka) as admin, deadline(config.kafka, "checking the topics"):
        await partitions_of(admin, [stream.topic])
    fields = stream.fields.names
    headers = [(ROW, b"")] if stream.envelope else []  # a file's rows come in no envelope
    async with Publisher(config.kafka) as publisher:
        try:
            for chunk in batches(rows, ROWS_AT_ONCE, BYTES_AT_ONCE):
                records = [
                    Outgoing(stream.topic, row.id.encode(), _spelled(row.raw, fields), headers)
                    for row in chunk
                ]
                refused = await publisher.publish(records)
                sent += len(chunk) - len(refused)
                if refused:
                    places = [row.place for row, each in zip(chunk, records, strict=True) if each in refused]
                    raise PaidanError(
                        f"{stream.topic} refused as too large: {'; '.join(places)}. Nothing after "
                        f"{chunk[-1].place} was tried. Raise the topic's max.message.bytes."
                    )
        except PaidanError as error:
            raise PaidanError(f"{error} {sent:,} messages had been sent.") from None
    return sent


def _spelled(raw: bytes, fields: FieldNames) -> bytes:
    """Files use the standard field names, and a stream may expect its portal's."""
    if fields == STANDARD_FIELDS:
        return raw
    names = msgspec.structs.asdict(fields)
    return encode({names.get(name, name): value for name, value in top_level(raw).items()})
