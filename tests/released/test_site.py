"""A site upgrades from format 1, and goes on with what it has in Redis and Kafka."""

import asyncio
import json
import time
from collections import Counter
from functools import partial

import pytest
import redis
from msgspec.structs import replace
from redis.asyncio.client import Pipeline

from models.store.folder import ModelFolder
from models.store.reports import RunReports
from models.store.rows import RowStore
from schemas.corrections import AUDIT_KEY
from schemas.errors import PaidanError
from scripts.audit import read_topics
from scripts.deployment import wait_for
from scripts.visitor import Visitor
from tests.support import toy
from tests.support.learning import (
    arrivals,
    decided,
    everything_in_files,
    everything_in_redis,
    holders,
    paidan,
    with_redis,
)
from tests.support.released import (
    DETAILS,
    EXPECTED,
    PREFIX,
    REAL_IDS,
    as_upgraded,
    assert_kept,
    details_in,
    details_in_folder,
    recorded,
    restore_redis,
    restored_site,
)
from training.data.duplicates import digest
from worker.sidecar.collecting import Collector
from worker.sidecar.job import collected
from worker.state.audits import AuditSample
from worker.state.desk import Desk
from worker.state.human_labels import HumanLabels
from worker.state.pool import Pool
from worker.state.recent import Recent
from worker.state.traffic import Traffic
from worker.state.upgrading import Upgrade

WRITTEN = {
    entry["key"].removeprefix(f"paidan:1:{PREFIX}.messages:"): entry["value"]
    for entry in recorded("redis.jsonl")
}
AUDITED = "2027-000300"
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


def upgrade(site):
    with_redis(site, lambda *place: Upgrade(*place).run())


def new_id(site, id, real=False):
    ids = ModelFolder(site.stream.model).ids
    return id if id not in REAL_IDS else ids.of(REAL_IDS[id]) if real else ids.hashed(REAL_IDS[id])


def assert_rows_kept(site, rows, written):
    """Kafka has the real id of every correction."""
    expected = [as_upgraded(row, site.stream.model, row["origin"] == "correction") for row in written]
    assert_kept(
        sorted(rows, key=lambda row: (row.id, row.origin)),
        sorted(expected, key=lambda row: (row["id"], row["origin"])),
    )


def audit_labels_after_compaction(site):
    records = read_topics(site.bootstrap, [site.stream.corrections_topic])
    latest = {each.key().decode(): each.value() for each in records if each.key().startswith(AUDIT_KEY)}
    return {key: value.decode() for key, value in latest.items() if value}


def assert_nothing_personal_is_left(site):
    assert not details_in(everything_in_redis(site))
    assert not details_in_folder(site.config.console.folder)
    assert not details_in_folder(site.stream.model)
    labels = audit_labels_after_compaction(site)
    assert len(labels) == 3 and not details_in(str(labels))


async def check_rows(site, *place):
    for store, key, count in [
        (Pool, "rows", 33),
        (AuditSample, "audit:rows", 43),
        (Recent, "recent:rows", 43),
        (HumanLabels, "people", 9),
    ]:
        rows = await store(*place).rows()
        assert len(rows) == count, key
        assert_rows_kept(site, rows, written_in(key).values())
    assert await AuditSample(*place).ids() == [new_id(site, id) for id, _ in WRITTEN["audit:tickets"]]
    assert await HumanLabels(*place).tallies() == +Counter(written_in("tallies"))


async def check_queues(site, *place):
    for kind, count in [("review", 8), ("audit", 40)]:
        desk, real = Desk(*place, kind), kind == "review"
        waiting = sorted((time, new_id(site, id, real)) for id, time in WRITTEN[f"desk:{kind}:waiting"])
        assert await desk.waiting() == [id for _, id in waiting] and len(waiting) == count
        cards = [
            as_upgraded(each, site.stream.model, real) for each in written_in(f"desk:{kind}:cards").values()
        ]
        for card in cards:
            message = card["message"] = card["message"] | {
                p: card["message"][p].strip() for p in ("title", "text")
            }
            card["phrases"] = [each for each in card["phrases"] if each in message["title"] + message["text"]]
        assert_kept(await desk.cards([card["id"] for card in cards]), cards)
        choices = {new_id(site, id, real): each for id, each in written_in(f"desk:{kind}:choices").items()}
        assert_kept(await desk.choices(list(choices)), choices)


def test_all_that_redis_held_is_kept_and_masked_again(site):
    async def check(*place):
        await asyncio.gather(Upgrade(*place).run(), Upgrade(*place).run())
        await HumanLabels(*place).catch_up()
        await check_rows(site, *place)
        await check_queues(site, *place)
        (traffic,) = (key for key in WRITTEN if key.startswith("traffic:"))
        assert await Traffic(*place).total([int(traffic.removeprefix("traffic:"))]) == written_in(traffic)

        pool = Pool(*place)
        assert sum((await pool.sizes()).values()) == 33
        assert not await pool.add([replace(row, id=f"{row.id} again") for row in await pool.rows()])

    assert set(details_in(everything_in_redis(site))) > set(DETAILS)
    assert details_in(str(audit_labels_after_compaction(site)))
    with_redis(site, check)
    assert_nothing_personal_is_left(site)


def test_an_upgrade_that_is_cut_short_again_and_again_loses_nothing(site, monkeypatch):
    execute, allowed = Pipeline.execute, iter(())

    async def execute_or_fail(pipeline):
        if next(allowed, None) is None:
            raise redis.ConnectionError
        return await execute(pipeline)

    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "execute", execute_or_fail)
        for _ in range(3):
            allowed = iter(range(8))
            with pytest.raises(PaidanError, match="Redis"):
                upgrade(site)
    upgrade(site)
    with_redis(site, partial(check_rows, site))
    with_redis(site, partial(check_queues, site))
    assert_nothing_personal_is_left(site)


def test_peoples_labels_are_rebuilt_from_the_corrections_topic(site_without_redis):
    async def rebuild(*place):
        await Upgrade(*place).run()
        await HumanLabels(*place).catch_up()
        return await HumanLabels(*place).rows()

    written = written_in("people").values()
    for row in written:
        if row["origin"] == "correction":
            del row["time"]  # its Kafka record's, which was published again today
    assert_rows_kept(site_without_redis, with_redis(site_without_redis, rebuild), written)


def test_a_ticket_that_is_known_by_its_hash_is_not_stored_twice_and_can_be_forgotten(site):
    async def stored_ids(*place):
        await HumanLabels(*place).catch_up()
        stores = (Pool, AuditSample, Recent, HumanLabels)
        return [sorted(row.id for row in await store(*place).rows()) for store in stores]

    upgrade(site)
    before, ids = with_redis(site, stored_ids), ModelFolder(site.stream.model).ids
    again = [
        decided(row | {"id": id})
        for row, id in zip(toy.rows(3), [AUDITED, *EXPECTED["forgotten"]], strict=True)
    ]
    again = [(time.time(), replace(each, label="交通运输")) for each in again]
    with_redis(site, lambda *place: Collector(*place).collect(again))
    assert with_redis(site, stored_ids) == before
    assert all(ids.hashed(AUDITED) in each for each in before)

    erased = paidan(site, "forget", AUDITED)
    for place in ("training rows", "record of actions", "the pool", "the audit sample", "people's labels"):
        assert place in erased
    assert len(audit_labels_after_compaction(site)) == 2
    remaining = everything_in_redis(site) + everything_in_files(site.config.console.folder)
    assert AUDITED not in remaining and ids.hashed(AUDITED) not in "".join(
        map(str, with_redis(site, stored_ids))
    )


def test_with_a_new_key_the_queue_and_peoples_labels_follow(site):
    upgrade(site)
    folder = ModelFolder(site.stream.model)
    folder.ids.key_path.unlink()
    (folder.path / "forgotten.json").unlink()
    upgrade(site)
    waiting = with_redis(site, lambda *place: Desk(*place, "review").waiting())
    assert set(waiting) == {new_id(site, id, real=True) for id, _ in WRITTEN["desk:review:waiting"]}
    assert any(id.startswith("#") for id in waiting)
    people, _ = asyncio.run(collected(site.config, "messages"))
    corrected = [row["id"] for row in written_in("people").values() if row["origin"] == "correction"]
    assert {row.id for row in people if row.origin == "correction"} == {
        new_id(site, id, True) for id in corrected
    }


def test_a_sidecar_upgrades_by_itself_and_sends_the_unsent_choice(site):
    with redis.Redis.from_url(site.config.redis.url) as client:  # due now, whatever today's date
        outbox = f"paidan:1:{site.prefix}.messages:desk:review:outbox"
        assert client.zadd(outbox, {EXPECTED["hashed_ids"][UNSENT]: 0}, xx=True, ch=True)
    site.start_worker()
    sidecar = site.start_sidecar()
    department = {site.stream.routes["交通运输"]}
    wait_for(lambda: holders(arrivals(site)).get(UNSENT) == department, "the choice to be forwarded")
    assert_nothing_personal_is_left(site)

    operator = Visitor(f"http://127.0.0.1:{sidecar.wait_for_event('monitoring')['port']}")
    operator.sign_in("op", EXPECTED["password"])
    tickets = [id for id in (REAL_IDS.get(id, "") for id, _ in WRITTEN["desk:review:waiting"]) if "-" in id]
    assert tickets and all(id in operator.get("/streams/messages/waiting").text for id in tickets)
    ids = ModelFolder(site.stream.model).ids
    for sought, shown in [(UNSENT, UNSENT), ("13800002003", ids.of("13800002003"))]:
        assert f">{shown}<" in operator.get(f"/streams/messages/actions?find={sought}").text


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
    hashed = {
        folder.ids.hashed(row.id): shares.get(digest(row.message)) for row in rows if "sample" not in row.id
    }
    assert hashed == {folder.ids.of(id): share for id, share in expected["shares_of_hashed_ids"].items()}
    assert set(hashed.values()) >= {"fitting", "calibration", "gate"}
