"""The whole loop, in real processes on real Kafka and Redis."""

import re
import signal
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from models.store.folder import ModelFolder
from models.store.reports import RunReports
from schemas.corrections import correct
from schemas.errors import PaidanError
from schemas.records import encode
from scripts.deployment import wait_for
from scripts.services import Redis
from tests.support import toy
from tests.support.learning import (
    HEALTH,
    arrivals,
    decided,
    health_rows,
    holders,
    paidan,
    pool_of,
    send_corrections,
    send_rows,
    with_redis,
    wrongly,
)
from worker.sidecar.collecting import Collector
from worker.sidecar.launch import Busy, start_retraining
from worker.sidecar.maintenance import Maintenance
from worker.state.redis import DAY

ALERTS = Path(__file__).parents[3] / "deploy" / "alerts.yml"


@contextmanager
def steady_load(town):
    """Yields the ids that are sent until the block ends."""
    ids, ended, producer = [], threading.Event(), town.producer()

    def send():
        while not ended.wait(0.02):
            rows = toy.rows(5, seed=1000 + len(ids))
            town.send([(row["id"], encode(row)) for row in rows], producer=producer)
            ids.extend(row["id"] for row in rows)

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield ids
    finally:
        ended.set()
        sender.join()


def test_it_collects_learns_a_new_department_swaps_under_load_and_rolls_back(town, folder):
    town.settings["routes"][HEALTH] = f"{town.prefix}.dept.health"
    town.create(partitions=2)
    first = ModelFolder(folder).current()
    worker, sidecar = town.start_worker(), town.start_sidecar()
    usual, unheard_of, later = toy.rows(200, seed=1), health_rows(40, seed=2), health_rows(20, seed=3)
    send_rows(town, usual + unheard_of)
    town.wait_until_drained()
    wanted = {row["id"] for row in unheard_of}
    send_corrections(town, [correct(each, "li", HEALTH) for _, each in arrivals(town) if each.id in wanted])
    town.wait_until_corrected()
    town.wait_until_collected()
    wait_for(lambda: sidecar.metric("paidan_stored_rows", kind="correction") == 40, "the corrections")
    found = pool_of(town)
    assert sum(found["predictions"].values()) + found["unsure"] == 240

    def serving(version):
        wait_for(lambda: town.backlog().versions == [version], f"{version} to be committed everywhere")

    with steady_load(town) as ids:
        assert "The gate promoted" in paidan(town, "retrain", "--wait", "--by", "wang")
        second = ModelFolder(folder).current()
        serving(second)
        send_rows(town, later)
        wait_for(lambda: {row["id"] for row in later} <= holders(arrivals(town)).keys(), "the later messages")
        assert f"{first} is current again" in paidan(town, "model", "rollback", folder, "--by", "zhao")
        serving(first)
    town.wait_until_drained()

    arrived = arrivals(town)
    sent = [*ids, *(row["id"] for row in usual + unheard_of + later)]
    assert sorted(record.id for _, record in arrived if not record.revision) == sorted(sent)
    held = holders(arrived)
    assert all(len(topics) == 1 for topics in held.values())
    assert all(held[row["id"]] == {town.stream.routes[HEALTH]} for row in unheard_of)
    learnt = [(topic, record.label) for topic, record in arrived if record.id.startswith("3-")]
    assert {label for _, label in learnt} == {HEALTH}
    assert (town.stream.routes[HEALTH], HEALTH) in learnt
    assert [event["version"] for event in worker.events("model ready")] == [first, second, first]
    assert worker.metric("paidan_model_info") == 1
    listed = paidan(town, "model", "list", folder)
    assert f"{second}  by the gate, for wang" in listed
    assert f"rollback  {first}  by zhao" in listed

    del town.settings["routes"][HEALTH]
    town.save()
    with pytest.raises(PaidanError, match=f"No route for {HEALTH}"):
        paidan(town, "model", "promote", folder, second)
    watched = set(re.findall(r"paidan_\w+", ALERTS.read_text().partition("- name: paidan-sidecar")[2]))
    assert watched and all(f"\n{name}{{" in sidecar.get("/metrics")[1] for name in watched)
    assert (worker.stop(), sidecar.stop()) == (0, 0)
    assert not any(row["title"] in worker.output + sidecar.output for row in usual)


def test_a_poisoned_pool_is_refused_at_the_gate_of_a_scheduled_retraining(town, folder):
    town.create()
    first, poison = ModelFolder(folder).current(), wrongly(toy.rows(1500, seed=9))
    with_redis(town, lambda *args: Collector(*args).collect([(time.time(), decided(row)) for row in poison]))
    town.table["learning"]["retrain_hours"] = 1e-6
    town.save()

    async def two_sidecars(client, config, name):
        maintenances = [Maintenance(client, town.path, config, name) for _ in range(2)]
        for maintenance in maintenances:
            await maintenance.tick()
        return [maintenance.retraining for maintenance in maintenances]

    started, none = with_redis(town, two_sidecars)
    report = started.wait()
    assert (none, str(report.by), report.outcome) == (None, "the schedule", "refused")
    assert str(report.reasons[0]).startswith("Accuracy is")
    assert ModelFolder(folder).current() == first


def test_drift_starts_one_retraining_and_its_crash_harms_nothing(town, folder, monkeypatch):
    town.table["learning"] |= {"retrain_hours": 0, "drift": {"retrain": True}}
    town.create()
    arrived = [(time.time() - 3 * DAY, decided(row)) for row in toy.rows(200, seed=1)]
    arrived += [(time.time(), decided(row, review=True)) for row in toy.rows(200, seed=2)]
    with_redis(town, lambda *args: Collector(*args).collect(arrived))
    before, first = pool_of(town), ModelFolder(folder).current()

    async def tick(client, config, name):
        maintenance = Maintenance(client, town.path, config, name)
        await maintenance.tick()
        return maintenance.retraining

    assert with_redis(town, tick) is None  # the current version is newer than the drift
    with monkeypatch.context() as patch:
        patch.setattr("worker.sidecar.maintenance.last_attempt", lambda _: time.time() - 2 * DAY)
        started = with_redis(town, tick)
    with pytest.raises(Busy):
        start_retraining(town.path, town.config, "messages", "li")
    started.process.kill()
    report = started.wait()
    assert (str(report.by), report.outcome) == ("drift in review_share", "failed")
    assert with_redis(town, tick) is None
    assert (pool_of(town), ModelFolder(folder).current()) == (before, first)
    assert len(RunReports(ModelFolder(folder)).runs()) == 1


def test_routing_goes_on_with_redis_and_the_sidecar_down_and_nothing_is_lost(town, tmp_path):
    with Redis(tmp_path) as redis:
        town.table["redis"] = {"url": redis.url}
        town.create()
        town.start_worker()
        sidecar = town.start_sidecar()
        sidecar.wait_for_event("monitoring")
        redis.stop(signal.SIGKILL)
        rows = toy.rows(100, seed=1)
        send_rows(town, rows[:50])
        wait_for(lambda: "collecting" in sidecar.get("/healthz")[1], "the sidecar to miss Redis")
        assert sidecar.stop() == 0

        send_rows(town, rows[50:])
        town.wait_until_drained()
        truth = {row["id"]: row["label"] for row in wrongly(rows[:10])}
        send_corrections(town, [correct(r, "li", truth[r.id]) for _, r in arrivals(town) if r.id in truth])
        town.wait_until_corrected()
        held = holders(arrivals(town))
        assert held.keys() == {row["id"] for row in rows}
        assert all(held[id] == {town.stream.routes[label]} for id, label in truth.items())
        with pytest.raises(PaidanError, match=r"Redis at .* failed"):
            pool_of(town)

        sidecar = town.start_sidecar()
        sidecar.wait_for_event("failing")
        redis.start()
        town.wait_until_collected()
        wait_for(lambda: sidecar.metric("paidan_stored_rows", kind="correction") == 10, "the corrections")
        found = pool_of(town)
        assert sum(found["predictions"].values()) + found["unsure"] == 100
        wait_for(lambda: sidecar.get("/healthz")[0] == 200, "every job to try Redis again")
