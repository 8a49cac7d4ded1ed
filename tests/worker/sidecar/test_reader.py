"""What the sidecar reads and commits, on real Kafka and Redis."""

import asyncio
import signal
import time
from types import SimpleNamespace

from aiokafka import TopicPartition

from schemas.records import encode
from scripts.deployment import wait_for
from scripts.services import Redis
from tests.support import toy
from tests.support.learning import decided, with_redis
from worker.kafka.clients import open_admin
from worker.sidecar.reader import MAX_BATCH, Reader
from worker.state.redis import HOUR
from worker.state.traffic import Traffic
from worker.stream import progress


def dispatch(town, count, seed, **options):
    records = [(row["id"], encode(decided(row))) for row in toy.rows(count, seed=seed)]
    town.send(records, topic=town.stream.department_topics[0], **options)


def counted(town):
    """The traffic counts, which unlike the pool would show a record that was collected twice."""
    hour = int(time.time() // HOUR)
    return with_redis(town, lambda *args: Traffic(*args).total([hour - 1, hour])).total()


def test_only_committed_records_are_collected_and_each_once_over_a_redis_outage(town, tmp_path):
    with Redis(tmp_path) as redis:
        town.table["redis"] = {"url": redis.url}
        town.create(partitions=2)
        sidecar = town.start_sidecar()
        worker = town.producer({"transactional.id": town.prefix})
        worker.init_transactions(60)
        for seed, end in enumerate([worker.commit_transaction, worker.abort_transaction] * 2):
            worker.begin_transaction()
            dispatch(town, 20, seed, producer=worker)
            end(60)
        town.wait_until_collected()  # each partition ends in aborted records and a marker
        assert counted(town) == 40

        redis.stop(signal.SIGKILL)
        dispatch(town, 30, seed=4)
        wait_for(lambda: "collecting" in sidecar.get("/healthz")[1], "the sidecar to miss Redis")
        assert sidecar.get("/healthz")[0] == 503
        assert town.sidecar_lag() == 30
        redis.start()
        town.wait_until_collected()
        assert counted(town) == sidecar.metric("paidan_sidecar_records_total") == 70
        assert sidecar.stop() == 0


def test_a_rebalance_waits_for_the_batch_in_hand_so_none_is_stored_twice(town):
    town.create(partitions=2)
    dispatch(town, 40, seed=1)
    stored = []

    async def group_state():
        async with open_admin(town.config.kafka) as admin:
            (description,) = await admin.describe_consumer_groups([town.config.sidecar_group])
        return description.to_object()["groups"][0]["state"]

    async def run():
        holding, revoking = asyncio.Event(), asyncio.Event()

        class SlowReader(Reader):
            async def on_partitions_revoked(self, revoked):
                if revoked:
                    revoking.set()
                await super().on_partitions_revoked(revoked)

        async def store(records):
            if records and not holding.is_set():
                holding.set()
                await revoking.wait()
                assert await group_state() == "PreparingRebalance"
            stored.extend(record.key for record in records)

        readers = [kind(town.config, town.stream.department_topics) for kind in (SlowReader, Reader)]
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(readers[0].run(store))
            await holding.wait()
            tasks.create_task(readers[1].run(store))
            await revoking.wait()
            await asyncio.to_thread(dispatch, town, 40, seed=2)
            await asyncio.to_thread(town.wait_until_collected)
            for reader in readers:
                await reader.stop()

    asyncio.run(run())
    assert len(stored) == len(set(stored)) == 80


def test_every_partition_gets_a_share_of_each_batch_however_slow_storing_is(town):
    town.create(partitions=4)
    topic = town.stream.department_topics[0]
    for partition in range(4):
        town.send([(None, b"{}")] * 5 * MAX_BATCH, topic=topic, partition=partition)
    reader, batches = Reader(town.config, [topic]), []

    async def store(records):
        batches.append({record.partition for record in records})

    async def run():
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(reader.run(store))
            await asyncio.to_thread(wait_for, lambda: sum(map(bool, batches)) >= 10, "ten batches")
            await reader.stop()

    asyncio.run(run())
    assert [each for each in batches if each][9] == {0, 1, 2, 3}


def test_a_reader_that_gets_nothing_is_stalled_only_while_records_wait(town, monkeypatch):
    town.create()
    reader = Reader(town.config, town.stream.department_topics)
    reader.on_partitions_assigned({TopicPartition(town.stream.department_topics[0], 0)})

    def stalled_after_an_hour():
        later = progress.time.monotonic() + HOUR
        monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: later))
        asyncio.run(reader.measure())
        return reader.progress.stalled_seconds() > town.config.monitor.stall_seconds

    assert not stalled_after_an_hour()
    dispatch(town, 1, seed=1)
    assert stalled_after_an_hour()
