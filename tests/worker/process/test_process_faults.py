"""Workers are killed, frozen, added and removed, and their models fail."""

import random
import signal

import pytest

from scripts.deployment import wait_for
from tests.support.faulty import FAULTY
from tests.support.traffic import contents, record, route_all, traffic


def wait_for_progress(city, messages=1):
    before = city.committed()
    wait_for(lambda: city.committed() >= before + messages, "a commit")


def share(workers):
    """How many partitions each was last given."""
    return sorted(len(worker.wait_for_event("assigned")["partitions"]) for worker in workers)


def test_kill_9_at_random_moments_loses_and_repeats_nothing(city):
    city.table["kafka"] |= {"session_seconds": 4, "transaction_seconds": 4}
    city.table["worker"]["max_batch"] = 64
    city.create(partitions=3)
    sent, chance = traffic(20_000), random.Random(9)
    city.send(sent.items())
    for _ in range(3):
        worker = city.start_worker(FAULTY, PACE="0.002")
        wait_for_progress(city, chance.randint(1, 200))
        worker.stop(signal.SIGKILL)
        assert city.lag() > 0
    route_all(city)
    found = city.audit(sent)
    assert not found.faults and not found.duplicates


def test_sigterm_finishes_the_batch_in_hand_and_repeats_nothing(city, tmp_path):
    city.create()
    sent = traffic(50, "a") | dict([record("held", "HOLD")]) | traffic(5000, "b")
    city.send(sent.items())
    worker = city.start_worker(FAULTY, GATE=str(tmp_path / "gate"))
    worker.wait_for_event("holding")
    worker.terminate()
    worker.wait_for_event("stopping")
    (tmp_path / "gate").touch()
    assert worker.wait() == 0
    assert 50 < city.committed() == len(city.audit(sent).topics) < len(sent)

    route_all(city)
    found = city.audit(sent)
    assert not found.faults and not found.duplicates


def test_a_worker_frozen_past_its_session_comes_back(city, tmp_path):
    city.table["kafka"]["session_seconds"] = 4
    city.create(partitions=2)
    sent = dict([record("held", "HOLD")]) | traffic(500)
    city.send(sent.items())
    frozen = city.start_worker(FAULTY, GATE=str(tmp_path / "gate"))
    frozen.wait_for_event("holding")
    frozen.send_signal(signal.SIGSTOP)
    other = city.start_worker()
    city.wait_until_drained()

    (tmp_path / "gate").touch()
    frozen.send_signal(signal.SIGCONT)
    frozen.wait_for_event("starting again from the last commit")
    assert other.stop() == 0
    city.send((later := traffic(500, "later")).items())
    city.wait_until_drained()
    found = city.audit(sent | later)
    assert not found.faults and not found.duplicates
    assert frozen.stop() == 0


def test_scaling_up_and_down_under_load_repeats_nothing(city):
    """Three workers share two partitions, so one of them also has nothing to do."""
    city.create(partitions=2)
    sent = traffic(30_000)
    city.send(sent.items())
    workers = [city.start_worker(FAULTY, PACE="0.01")]
    wait_for_progress(city)
    workers += [city.start_worker(FAULTY, PACE="0.01") for _ in range(2)]
    wait_for(lambda: share(workers) == [0, 1, 1], "the partitions to be shared")
    wait_for_progress(city)
    assert [worker.get("/healthz")[0] for worker in workers] == [200] * 3
    assert [worker.stop() for worker in workers[:2]] == [0, 0]
    wait_for(lambda: share(workers[2:]) == [2], "the last worker to take over")
    wait_for_progress(city)
    assert workers[2].stop() == 0 and city.lag() > 0

    route_all(city)
    found = city.audit(sent)
    assert not found.faults and not found.duplicates


def test_a_model_may_load_for_longer_than_the_poll_interval(city, tmp_path):
    city.table["kafka"]["poll_seconds"] = 3
    city.create()
    city.send((sent := traffic(100)).items())
    worker = city.start_worker(FAULTY, LOAD_SECONDS="4", LOAD_GATE=str(tmp_path / "gate"))
    worker.wait_for_event("holding")
    assert (worker.get("/readyz")[0], worker.get("/healthz")[0]) == (503, 200)
    assert not worker.events("assigned")

    (tmp_path / "gate").touch()
    city.wait_until_drained()
    assert worker.get("/readyz")[0] == 200
    found = city.audit(sent)
    assert not found.faults and not found.duplicates


@pytest.mark.parametrize(
    ("word", "env", "said"),
    [
        ("BREAK", {}, "or its device is broken"),
        ("", {"REFUSE_ALL": "1"}, "fails on too many messages"),
        ("HOLD", {"GATE": "/nowhere"}, "gave no answer within 3 s"),
    ],
    ids=["device", "every message", "hang"],
)
def test_a_broken_model_exits_and_leaves_the_messages_waiting(city, word, env, said):
    city.table["kafka"]["session_seconds"] = 4
    city.table["worker"]["model_deadline_seconds"] = 3 if word == "HOLD" else 300
    city.create()
    sent = dict([record("first", f"{word} PRIVATE")]) | traffic(200)
    city.send(sent.items())
    worker = city.start_worker(FAULTY, **env)
    assert worker.wait(120) == 1
    assert said in worker.output and "PRIVATE" not in worker.output
    assert city.committed() == 0 and not city.audit(sent).topics

    route_all(city)
    found = city.audit(sent)
    assert not found.faults and not found.causes


def test_a_model_that_answers_one_message_in_fifteen_is_broken_and_a_restart_does_not_excuse_it(city):
    city.table["worker"] |= {"max_batch": 1, "max_model_errors": 5}
    city.create()
    city.send(record(f"m{n}", f"路灯坏了 {n} {'POISON' if n % 15 else ''}") for n in range(300))
    for _ in range(2):
        worker = city.start_worker(FAULTY)
        assert worker.wait(120) == 1 and "fails on too many messages" in worker.output
        assert len(contents(city, city.stream.dead_topic)) == 5
