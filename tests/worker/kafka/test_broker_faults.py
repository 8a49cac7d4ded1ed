"""The broker goes away. These tests have one of their own, since they kill it."""

import signal
import socket
from functools import partial

import pytest

from schemas.corrections import correct
from scripts.deployment import Deployment, wait_for
from scripts.services import Kafka
from tests.support.faulty import FAULTY
from tests.support.learning import arrivals, holders, send_corrections
from tests.support.traffic import record, route_all, traffic

SLOW_REQUEST = (
    b"POST /sign-in HTTP/1.1\r\nHost: 127.0.0.1\r\n"
    b"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 100\r\n\r\n"
)


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture
def city(broker, model, redis_url, tmp_path):
    with Deployment(broker.address, tmp_path, model) as deployment:
        deployment.table["redis"] = {"url": redis_url}
        deployment.table["kafka"]["session_seconds"] = 4
        deployment.create(partitions=2)
        yield deployment


def test_the_worker_and_the_sidecar_outlive_a_restart_in_mid_batch(city, broker, tmp_path):
    sent = traffic(300, "a") | dict([record("held", "HOLD")]) | traffic(3000, "b")
    city.send(sent.items())
    worker = city.start_worker(FAULTY, GATE=str(tmp_path / "gate"))
    sidecar = city.start_sidecar(PAIDAN_KAFKA__DEADLINE_SECONDS="8")
    worker.wait_for_event("holding")
    wait_for(partial(sidecar.metric, "paidan_sidecar_records_total"), "the sidecar's first records")
    broker.stop(signal.SIGKILL)
    (tmp_path / "gate").touch()
    wait_for(lambda: "collecting" in sidecar.get("/healthz")[1], "the sidecar to miss Kafka")
    broker.start()
    city.wait_until_drained()
    found = city.audit(sent)
    assert not found.faults and not found.duplicates
    city.wait_until_collected()
    wait_for(lambda: sidecar.metric("paidan_sidecar_records_total") >= len(sent), "every record")
    wait_for(lambda: sidecar.get("/healthz")[0] == 200, "the sidecar to recover")
    _, first = arrivals(city)[0]
    send_corrections(city, [correct(first, "li", closed="spam")])
    city.wait_until_corrected()
    assert holders(arrivals(city))[first.id] == set()
    assert worker.stop() == 0


def test_with_the_broker_down_the_sidecar_is_unhealthy_and_stops_without_waiting_for_it(city, broker):
    city.table["sidecar"] = {"interval_seconds": 0.2}
    city.table["kafka"]["deadline_seconds"] = 600  # longer than the test waits for anything
    city.table["monitor"] |= {"interval_seconds": 0.2, "stall_seconds": 3}
    city.save()
    sidecar = city.start_sidecar()
    city.send([record("seen")], topic=city.stream.department_topics[0])
    city.wait_until_collected()
    wait_for(lambda: sidecar.get("/healthz")[0] == 200, "the sidecar to be healthy")
    broker.process.send_signal(signal.SIGSTOP)
    try:
        wait_for(lambda: "collecting" in sidecar.get("/healthz")[1], "the sidecar to notice")
        with socket.create_connection(("127.0.0.1", sidecar.events("monitoring")[0]["port"])) as visitor:
            visitor.sendall(SLOW_REQUEST)
            sidecar.get("/healthz")  # by its answer, the slow one has been taken up
            assert sidecar.stop() == 0 and "Traceback" not in sidecar.output
        assert sidecar.events("stopped without waiting any longer")
    finally:
        # Merely woken, it would be fenced for its missed heartbeats while the next test was connecting.
        broker.stop(signal.SIGKILL)
        broker.start()


def test_with_the_broker_down_every_wait_ends_in_a_clear_exit(city, broker, tmp_path):
    city.send((sent := dict(record(f"held{n}", "HOLD") for n in range(20))).items())
    gate, deadline = {"GATE": str(tmp_path / "gate")}, {"PAIDAN_KAFKA__DEADLINE_SECONDS": "8"}
    # A group each, so that the first two both have a batch in hand.
    stopping = city.start_worker(FAULTY, **gate, PAIDAN_WORKER__SHUTDOWN_SECONDS="2")
    publishing = city.start_worker(FAULTY, **gate, **deadline, PAIDAN_KAFKA__GROUP="publishing")
    no_traffic = {"PAIDAN_STREAMS__MESSAGES__TOPIC": quiet(city)}
    idle = city.start_worker(**no_traffic, **deadline, PAIDAN_KAFKA__GROUP="idle")
    resting = city.start_worker(
        **no_traffic, PAIDAN_KAFKA__GROUP="resting", PAIDAN_MONITOR__INTERVAL_SECONDS="0.1"
    )
    city.send([(None, b'{"copy": true}')], topic=city.stream.review_topic)  # which the audit leaves out
    sidecar = city.start_sidecar(PAIDAN_KAFKA__DEADLINE_SECONDS="600")  # it must not wait for that to pass
    city.wait_until_collected()
    stopping.wait_for_event("holding")
    publishing.wait_for_event("holding")
    idle.wait_for_event("assigned")
    commits = partial(resting.metric, "paidan_stage_seconds_count", stage="commit")
    wait_for(lambda: commits(stream="messages") and commits(stream="messages.corrections"), "first commits")
    broker.stop(signal.SIGKILL)
    (tmp_path / "gate").touch()
    stopping.terminate()
    resting.terminate()
    starting = city.start_worker()

    for worker, said in (
        (starting, "Cannot connect to Kafka at"),
        (stopping, "Could not finish within 2 s"),
        (publishing, "did not answer within 8 s"),
        (idle, "did not answer within 8 s"),
    ):
        wait_for(lambda worker=worker: worker.poll() is not None, f"an exit with: {said}")
        assert worker.returncode == 1
        assert said in worker.output.splitlines()[-1]
    assert resting.wait(120) == 0  # it had nothing in hand
    assert sidecar.stop() == 0
    assert "traceback" not in sidecar.output.lower()

    broker.start()
    assert city.committed() == 0
    route_all(city)
    assert not city.audit(sent).faults


def quiet(city):
    """Creates the topics of another input, which gets no messages."""
    usual = city.settings["topic"]
    city.settings["topic"] = f"{usual}-quiet"
    city.create()
    city.settings["topic"] = usual
    city.save()
    return f"{usual}-quiet"
