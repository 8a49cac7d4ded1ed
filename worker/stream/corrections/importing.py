"""Makes a ledger from the corrections that were forwarded without one: before an upgrade, or its loss."""

import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from itertools import groupby

import msgspec
from aiokafka import AIOKafkaConsumer
from aiokafka.admin import AIOKafkaAdminClient
from msgspec.structs import replace

from schemas.config import Config
from schemas.corrections import Correction
from worker.kafka.clients import deadline, open_admin, open_consumer
from worker.kafka.lag import Backlog, open_lag_reader, read_backlog
from worker.kafka.publisher import Publisher
from worker.kafka.topics import partitions_of
from worker.stream.corrections.following import correction_in, follow
from worker.stream.corrections.forwarding import claim_of
from worker.stream.corrections.ledger import Buckets, Ledger, digest_of, write
from worker.stream.corrections.resolving import Claim, Place, resolve
from worker.stream.promotion import routes_in_force

Row = tuple[bytes, int, int, bytes]  # the id's digest, the revision, the time and the claim
_CLAIM = msgspec.msgpack.Decoder(Claim)


async def corrections_backlog(config: Config, name: str, admin: AIOKafkaAdminClient) -> Backlog:
    async with open_lag_reader(config.kafka) as reader, deadline(config.kafka, "measuring the corrections"):
        partitions = await partitions_of(admin, [config.streams[name].corrections_topic])
        return await read_backlog(admin, reader, config.corrections_group(name), partitions)


async def start_ledger(config: Config, name: str) -> int:
    """Returns how many corrections it imported. Workers refuse to start meanwhile, so it writes alone."""
    kafka, stream, count = config.kafka, config.streams[name], 0
    async with open_admin(kafka) as admin, open_consumer(kafka) as reader:
        ledger = Ledger(stream, kafka, admin, reader)
        await ledger.catch_up()
        if ledger.exists:
            return 0
        forwarded = await corrections_backlog(config, name, admin)
        # With no name, SQLite sorts in a temporary file, so they need not fit in memory.
        with closing(sqlite3.connect("")) as claims:
            claims.execute("CREATE TABLE claims (digest, revision, time, claim)")
            async for rows in _rows(config, name, reader, forwarded):
                count += claims.executemany("INSERT INTO claims VALUES (?, ?, ?, ?)", rows).rowcount
            async with Publisher(kafka) as publisher:
                for buckets in _resolved(claims):
                    await write(publisher, buckets.changes(stream.ledger_topic))
                await ledger.catch_up()
                await write(publisher, ledger.directory_if_due())
    return count


async def _rows(
    config: Config, name: str, reader: AIOKafkaConsumer, forwarded: Backlog
) -> AsyncIterator[list[Row]]:
    stream = config.streams[name]
    ends = {partition: min(end, forwarded.starts[partition]) for partition, end in forwarded.ends.items()}
    async for step in follow(reader, config.kafka, {}, forwarded.firsts, ends):
        rows, routes = [], routes_in_force(stream)
        for record in step.records:
            if isinstance(correction := correction_in(record, name, stream), Correction):
                place = Place(record.partition, record.offset, record.timestamp)
                claim = claim_of(correction, correction.input.raw, place, routes)
                encoded = msgspec.msgpack.encode(claim)
                rows.append((digest_of(record.key), claim.revision, record.timestamp, encoded))
        yield rows


def _resolved(claims: sqlite3.Connection) -> Iterator[Buckets]:
    """A 256th of the buckets at a time."""
    rows = claims.execute("SELECT digest, claim FROM claims ORDER BY digest, revision, time, rowid")
    for _, some in groupby(rows, key=lambda row: row[0][0]):
        buckets = Buckets({})
        for digest, claim in some:
            entry = resolve(_CLAIM.decode(claim), buckets.get(digest)).entry
            # Nothing proves that they were sent a withdrawal, so a correction that names one is believed.
            buckets.put(digest, replace(entry, former_holders=()))
        yield buckets
