"""The ledger on a real broker, as one worker after another would use it."""

import asyncio
import random
from contextlib import asynccontextmanager

import pytest
from aiokafka.admin import RecordsToDelete

from schemas.errors import PaidanError
from scripts.audit import read_topics
from scripts.deployment import wait_for
from tests.support.traffic import set_topic
from worker.kafka.clients import open_admin, open_consumer
from worker.kafka.publisher import Publisher
from worker.stream.corrections.ledger import DIRECTORY_EVERY, Ledger, digest_of, write
from worker.stream.corrections.resolving import Entry

# Few buckets, so that messages share them and each is replaced many times.
DIGESTS = [bytes([0, number % 150]) + digest_of(b"%d" % number)[2:] for number in range(600)]


@asynccontextmanager
async def opened(city):
    kafka = city.config.kafka
    async with open_admin(kafka) as admin, open_consumer(kafka, fetch_max_wait_ms=5) as reader:
        ledger = Ledger(city.stream, kafka, admin, reader)
        await ledger.catch_up()
        yield ledger


async def changes(ledger, revisions):
    await ledger.catch_up()
    buckets = await ledger.buckets_for(revisions)
    for digest, revision in revisions.items():
        buckets.put(digest, Entry(revision, (), None, ("dept.a",), ()))
    return buckets.changes(ledger.partition.topic) + ledger.directory_if_due()


async def revisions_in(city):
    async with opened(city) as ledger:
        buckets = await ledger.buckets_for(DIGESTS)
    return {digest: entry.revision for digest in DIGESTS if (entry := buckets.get(digest))}


def take_turns(city, batches):
    """Two workers, each of which misses what the other writes. Returns what they wrote."""

    async def run():
        draw, written = random.Random(0), {}
        async with opened(city) as one, opened(city) as other, Publisher(city.config.kafka) as publisher:
            for batch in range(batches):
                revisions = dict.fromkeys(draw.sample(DIGESTS, 100), batch)
                await write(publisher, await changes([one, other][batch // 7 % 2], revisions))
                written |= revisions
        return written

    return asyncio.run(run())


def test_a_new_worker_finds_every_entry_and_reads_only_the_end_of_the_topic(city):
    city.create()
    written = take_turns(city, 20)
    assert asyncio.run(revisions_in(city)) == written

    async def offsets_read():
        kafka, read = city.config.kafka, []
        async with open_admin(kafka) as admin, open_consumer(kafka) as reader:
            getmany = reader.getmany

            async def noting(**options):
                fetched = await getmany(**options)
                read.extend(record.offset for records in fetched.values() for record in records)
                return fetched

            reader.getmany = noting
            await Ledger(city.stream, kafka, admin, reader).catch_up()
        return read

    read = asyncio.run(offsets_read())
    assert max(read) > 7 * DIRECTORY_EVERY and max(read) - min(read) < 3 * DIRECTORY_EVERY


def test_compaction_and_an_aborted_batch_change_nothing(city):
    city.create()
    topic = city.stream.ledger_topic
    set_topic(city, topic, {"segment.ms": 100, "min.cleanable.dirty.ratio": 0.01})
    written = take_turns(city, 8)

    async def doomed():
        async with opened(city) as ledger:
            return await changes(ledger, dict.fromkeys(DIGESTS, 99))

    producer = city.producer({"transactional.id": city.prefix})
    producer.init_transactions()
    producer.begin_transaction()
    city.send([(each.key, each.value) for each in asyncio.run(doomed())], producer=producer, topic=topic)
    producer.abort_transaction()

    def compacted():
        city.send([("65535", b"\x80")], topic=topic)  # an empty bucket, to close the segment
        return sum(each.key() == b"7" for each in read_topics(city.bootstrap, [topic])) == 1

    wait_for(compacted, "compaction")
    assert asyncio.run(revisions_in(city)) == written


def test_a_ledger_that_has_lost_records_says_how_to_rebuild_it(city):
    city.create()
    set_topic(city, city.stream.ledger_topic, {"cleanup.policy": "delete"})
    take_turns(city, 1)

    async def look_up_after_a_loss():
        async with opened(city) as ledger, open_admin(city.config.kafka) as admin:
            await admin.delete_records({ledger.partition: RecordsToDelete(before_offset=-1)})
            await ledger.buckets_for(DIGESTS)

    with pytest.raises(PaidanError, match="paidan init --create-topics"):
        asyncio.run(look_up_after_a_loss())
