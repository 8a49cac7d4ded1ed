"""`paidan worker --processes N`: several workers that start, report and end as one."""

import os
import signal

import psutil
import pytest

from scripts.deployment import wait_for
from scripts.services import free_port
from tests.support.faulty import FAULTY
from tests.support.traffic import record, route_all, traffic
from worker.process.supervisor import share_cores

TWO = ["--processes", "2"]


def children(worker):
    worker.wait_for_event("started", 2)
    return [psutil.Process(event["pid"]) for event in worker.events("started")]


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until_shared(worker):
    def shares():
        return {event["process"]: len(event["partitions"]) for event in worker.events("assigned")}

    wait_for(lambda: shares() == {0: 1, 1: 1}, "a partition each")


def start_busy(city):
    """Two processes in the middle of a backlog, and what was sent."""
    city.create(partitions=2)
    city.send((sent := traffic(10_000)).items())
    worker = city.start_worker(FAULTY, TWO, PACE="0.01")
    wait_until_shared(worker)
    for number in "01":
        wait_for(lambda number=number: worker.metric("paidan_messages_total", process=number), "progress")
    return worker, sent


@pytest.mark.parametrize(
    ("cores", "processes", "shares"), [(2, 2, [1, 1]), (8, 3, [3, 3, 2]), (1, 2, [1, 1])]
)
def test_the_cores_are_shared_out(cores, processes, shares):
    assert share_cores(cores, processes) == shares


def test_one_port_reports_on_every_process(city, tmp_path):
    city.table["worker"]["processes"] = 2
    city.create(partitions=2)
    worker = city.start_worker(FAULTY, LOAD_GATE=str(tmp_path / "gate"))
    worker.wait_for_event("holding", 2)
    assert (worker.get("/readyz")[0], worker.get("/healthz")[0]) == (503, 200)
    (tmp_path / "gate").touch()
    wait_until_shared(worker)
    city.send(traffic(30, "a").items(), partition=0)
    city.send(traffic(70, "b").items(), partition=1)
    city.wait_until_drained()
    assert worker.get("/readyz")[0] == 200 and len(worker.events("monitoring")) == 1
    assert {worker.metric("paidan_messages_total", process=number) for number in "01"} == {30, 70}
    assert worker.get("/metrics")[1].count("# TYPE paidan_messages_total ") == 1

    frozen = children(worker)[1]
    frozen.suspend()
    try:
        assert worker.get("/healthz") == (503, "no progress: process 1\n")
        assert worker.metric("paidan_messages_total") in (30, 70)
    finally:
        frozen.resume()
    wait_for(lambda: worker.get("/healthz")[0] == 200, "health")
    assert worker.metric("paidan_messages_total") == 100 and worker.stop() == 0


@pytest.mark.parametrize("how", ["SIGTERM", "Ctrl-C", "SIGTERM to one", "the supervisor is killed"])
def test_every_process_finishes_its_batches_and_nothing_is_repeated(city, how):
    worker, sent = start_busy(city)
    both = children(worker)
    if how == "Ctrl-C":  # a terminal signals them all
        for pid in (*(child.pid for child in both), worker.pid):
            os.kill(pid, signal.SIGINT)
        assert worker.wait(120) == 0
    elif how == "SIGTERM to one":
        both[0].terminate()
        assert worker.wait(120) == 0
    elif how == "SIGTERM":
        assert worker.stop() == 0
    else:
        worker.stop(signal.SIGKILL)
        wait_for(lambda: all(map(gone, both)), "the orphans to stop")
    assert all(map(gone, both))
    assert 0 < city.committed() == len(city.audit(sent).topics) < len(sent)

    route_all(city)
    found = city.audit(sent)
    assert not found.faults and not found.duplicates


def test_when_one_process_is_killed_the_other_stops_and_nothing_is_lost(city):
    city.table["kafka"]["session_seconds"] = 4
    worker, sent = start_busy(city)
    survivor, victim = children(worker)
    victim.kill()
    assert worker.wait(120) == 1 and gone(survivor)
    assert [event["process"] for event in worker.events("stopped")] == [0]
    assert worker.output.splitlines()[-1].startswith("Error: Worker process 1 was ended by SIGKILL")
    route_all(city)
    assert not city.audit(sent).faults


def test_a_frozen_process_cannot_keep_the_worker_from_ending(city):
    city.table["worker"]["shutdown_seconds"] = 1
    city.create(partitions=2)
    worker = city.start_worker(options=TWO)
    wait_until_shared(worker)
    (frozen := children(worker)[0]).suspend()
    assert worker.stop() == 1 and gone(frozen)


def test_the_failure_of_one_process_is_the_last_line(city):
    city.create(partitions=2)
    city.send([record("first", "BREAK")])
    worker = city.start_worker(FAULTY, TWO)
    assert worker.wait(120) == 1 and city.committed() == 0
    assert "or its device is broken" in worker.output.splitlines()[-1]
    assert worker.output.count("\nError: ") == 1


def test_a_port_in_use_leaves_no_process_behind(city):
    city.table["monitor"]["port"] = free_port()
    city.create()
    city.start_worker().wait_for_event("monitoring")
    second = city.start_worker(options=TWO)
    assert second.wait(120) == 1 and "PAIDAN_MONITOR__PORT" in second.output.splitlines()[-1]
    assert not any(psutil.pid_exists(event["pid"]) for event in second.events("started"))
    assert len(second.events("started")) == 2
