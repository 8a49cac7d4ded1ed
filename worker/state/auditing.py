"""Handing the audit sample to a person, and taking their labels back."""

import time
from collections.abc import Mapping

from msgspec.structs import replace

from models.text.masking import mask
from schemas.config import Config
from schemas.corrections import AUDIT_KEY
from schemas.errors import PaidanError
from schemas.records import encode
from schemas.stored import StoredRow
from worker.kafka.publisher import Outgoing, Publisher
from worker.state.audits import AuditSample
from worker.state.people import People
from worker.state.redis import open_redis


async def waiting_audits(config: Config, name: str) -> list[StoredRow]:
    async with open_redis(config) as client:
        people, sample = People(client, config, name), AuditSample(client, config, name)
        await people.catch_up()
        rows = await sample.rows()
        await sample.pin([row.id for row in rows])
        done = await people.audited([row.id for row in rows])
    return [row for row in rows if row.id not in done]


def for_a_person(row: StoredRow) -> bytes:
    """Without the model's guess, which would sway the answer."""
    return encode({"id": row.id, "title": row.message.title, "text": row.message.text, "label": ""})


async def submit_audits(config: Config, name: str, labels: Mapping[str, str], by: str) -> list[str]:
    """Publishes the labels, by id. Returns the ids that are not in the sample, which are left out."""
    stream = config.streams[name]
    if unknown := sorted({label for label in labels.values() if not stream.has_route(label)}):
        raise PaidanError(
            f"No route for {', '.join(unknown)}, so nothing was recorded. Use one of: "
            f"{', '.join([*stream.routes, *stream.routes_by_field])}."
        )
    async with open_redis(config) as client:
        sample = {row.id: row for row in await AuditSample(client, config, name).find(list(labels))}
    records = [
        Outgoing(
            stream.corrections_topic,
            AUDIT_KEY + id.encode(),
            encode(replace(sample[id], label=label, by=mask(by), time=time.time())),
        )
        for id, label in labels.items()
        if id in sample
    ]
    async with Publisher(config.kafka) as publisher:
        if await publisher.publish(records):
            raise PaidanError(f"{stream.corrections_topic} refuses a label. Raise its max.message.bytes.")
    return [id for id in labels if id not in sample]
