"""A site upgrades from format 1, and goes on with what it has in Redis and Kafka."""

import json
from collections import Counter

import pytest
import redis
from msgspec.structs import replace

from models.store.folder import ModelFolder
from models.store.reports import RunReports
from models.store.rows import RowStore
from scripts.deployment import wait_for
from tests.support.learning import arrivals, holders, paidan, with_redis
from tests.support.released import EXPECTED, PREFIX, assert_kept, recorded, restore_redis, restored_site
from training.data.duplicates import digest
from worker.state.audits import AuditSample
from worker.state.desk import Desk
from worker.state.human_labels import HumanLabels
from worker.state.pool import Pool
from worker.state.recent import Recent
from worker.state.traffic import Traffic

WRITTEN = {
    entry["key"].removeprefix(f"paidan:1:{PREFIX}.messages:"): entry["value"]
    for entry in recorded("redis.jsonl")
}
UNSENT = "2027-000342"  # a reviewer had chosen 交通运输 when the sidecar was killed


@pytest.fixture
def site_without_redis(bootstrap, redis_url, tmp_path):
    with restored_site(bootstrap, redis_url, tmp_path) as site:
        yield site


@pytest.fixture
def site(site_without_redis):
    restore_redis(site_without_redis)
    return site_without_redis


def written_in(key):
    """A hash's JSON values, by field."""
    return {field: json.loads(value) for field, value in WRITTEN[key] if not field.startswith("offset:")}


def assert_rows_kept(rows, written):
    assert_kept(
        sorted(rows, key=lambda row: (row.id, row.origin)),
        sorted(written, key=lambda row: (row["id"], row["origin"])),
    )


def test_the_pool_the_audit_sample_peoples_labels_and_the_counts_open_whole(site):
    async def check(*place):
        for store, key, count in [
            (Pool, "rows", 33),
            (AuditSample, "audit:rows", 43),
            (Recent, "recent:rows", 43),
            (HumanLabels, "people", 9),
        ]:
            rows = await store(*place).rows()
            assert len(rows) == count, key
            assert_rows_kept(rows, written_in(key).values())
        assert await AuditSample(*place).ids() == [id for id, _ in WRITTEN["audit:tickets"]]
        assert await HumanLabels(*place).tallies() == +Counter(written_in("tallies"))
        assert_kept(await Recent(*place).issues(), json.loads(WRITTEN["recent:issues"]))
        (traffic,) = (key for key in WRITTEN if key.startswith("traffic:"))
        assert await Traffic(*place).total([int(traffic.removeprefix("traffic:"))]) == written_in(traffic)

        pool = Pool(*place)
        assert sum((await pool.sizes()).values()) == 33
        assert not await pool.add([replace(row, id=f"{row.id} again") for row in await pool.rows()])

    with_redis(site, check)


def test_the_queues_keep_their_order_cards_and_choices(site):
    async def check(*place):
        for kind, count in [("review", 8), ("audit", 40)]:
            desk, waiting = Desk(*place, kind), [id for id, _ in WRITTEN[f"desk:{kind}:waiting"]]
            assert await desk.waiting() == waiting and len(waiting) == count
            cards, choices = written_in(f"desk:{kind}:cards"), written_in(f"desk:{kind}:choices")
            assert_kept(await desk.cards(list(cards)), list(cards.values()))
            assert_kept(await desk.choices(list(choices)), choices)

    with_redis(site, check)


def test_peoples_labels_are_rebuilt_from_the_corrections_topic(site_without_redis):
    async def rebuild(*place):
        await HumanLabels(*place).catch_up()
        return await HumanLabels(*place).rows()

    written = written_in("people").values()
    for row in written:
        if row["origin"] == "correction":
            del row["time"]  # its Kafka record's, which was published again today
    assert_rows_kept(with_redis(site_without_redis, rebuild), written)


def test_the_unsent_choice_reaches_its_department(site):
    with redis.Redis.from_url(site.config.redis.url) as client:  # due now, whatever today's date
        outbox = f"paidan:1:{site.prefix}.messages:desk:review:outbox"
        assert client.zadd(outbox, {EXPECTED["hashed_ids"][UNSENT]: 0}, xx=True, ch=True)
    site.start_worker(), site.start_sidecar()
    department = {site.stream.routes["交通运输"]}
    wait_for(lambda: holders(arrivals(site)).get(UNSENT) == department, "the choice to be forwarded")


def test_retraining_uses_all_that_was_stored_and_keeps_each_rows_share(site):
    async def empty_the_audit_sample(*place):  # it holds every message, which keeps the pool's out
        await AuditSample(*place).drop(await AuditSample(*place).ids())

    with_redis(site, empty_the_audit_sample)
    site.table["learning"]["recipe"] = "fast"
    site.save()
    folder = ModelFolder(site.stream.model)
    released_runs = RunReports(folder).runs()
    paidan(site, "retrain", "--wait", code=4)  # the gate has too few rows, so a person must promote
    (new_run,) = set(RunReports(folder).runs()).difference(released_runs)
    report = RunReports(folder).read(new_run)
    assert report.rows.items() >= {"file": 238, "audit": 3, "correction": 3}.items()
    assert report.rows["prediction"] and report.rows["unsure"]

    rows = RowStore(folder).load(report.version)
    shares = json.loads((folder.version_path(report.version) / "split.json").read_bytes())
    expected = EXPECTED["versions"]["linear"]
    assert len(rows) == expected["rows"]
    hashed = {row.id: shares.get(digest(row.message)) for row in rows if row.id.startswith("#")}
    assert hashed == expected["shares_of_hashed_ids"]
    assert set(hashed.values()) >= {"fitting", "calibration", "gate"}
