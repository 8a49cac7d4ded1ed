"""Puts rows into a stream's input topic, as a portal would."""

from collections.abc import Iterable

import msgspec

from schemas.config import Config
from schemas.errors import PaidanError
from schemas.records import STANDARD_FIELDS, FieldNames, encode, top_level
from training.reading import Row, batches
from worker.kafka import deadline, open_admin
from worker.publisher import Outgoing, Publisher
from worker.topics import partitions_of

ROWS_AT_ONCE = 2000
BYTES_AT_ONCE = 2**24


async def send_rows(config: Config, name: str, rows: Iterable[Row]) -> int:
    stream, sent = config.streams[name], 0
    async with open_admin(config.kafka) as admin, deadline(config.kafka, "checking the topics"):
        await partitions_of(admin, [stream.topic])
    fields = stream.fields.names
    async with Publisher(config.kafka) as publisher:
        try:
            for chunk in batches(rows, ROWS_AT_ONCE, BYTES_AT_ONCE):
                records = [
                    Outgoing(stream.topic, row.id.encode(), _spelled(row.raw, fields)) for row in chunk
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
