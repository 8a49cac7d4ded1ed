"""Batches that aiokafka cannot read. These tests have a broker of their own, to reach its files."""

import json
from itertools import count

import pytest

from schemas.corrections import correct
from scripts.deployment import Deployment, wait_for
from scripts.services import Kafka
from tests.support.learning import arrivals, holders, send_corrections
from tests.support.traffic import contents, route_all, set_topic, traffic
from worker.kafka.patches.batches import BATCH_PREFIX, COUNT

IS_MARKER = 0x20  # in the second byte of a batch's attributes


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture
def city(broker, model, tmp_path):
    with Deployment(broker.address, tmp_path, model) as deployment:
        yield deployment


def flip_last_bit(file):
    """Returns a function that flips it back."""
    place = file.stat().st_size - 1

    def flip():
        with file.open("r+b") as log:
            log.seek(place)
            (byte,) = log.read(1)
            log.seek(place)
            log.write(bytes([byte ^ 1]))

    flip()
    return flip


def test_a_corrupt_batch_stops_only_its_partition_until_it_is_repaired_or_given_up(city, broker, paidan):
    city.table["monitor"] |= {"interval_seconds": 0.2, "stall_seconds": 3}
    city.create(partitions=3)
    topic, portal = city.stream.topic, city.producer({"linger.ms": 1000})
    sent, repairs = {}, {}

    def send(prefix, partition):
        sent.update(batch := traffic(10, f"{prefix}{partition}-"))
        city.send(batch.items(), producer=portal, partition=partition)

    for partition in (0, 1):
        send("before", partition)
        send("damaged", partition)
        repairs[partition] = flip_last_bit(next((broker.data / f"{topic}-{partition}").glob("*.log")))
        send("after", partition)
    worker = city.start_worker()
    wait_for(lambda: city.committed() == 20, "what comes before")
    places = [f"{topic}:0:10", f"{topic}:1:10"]
    assert json.loads(paidan("status", "--json"))["messages"]["corrupt"] == places
    assert sorted(each["place"] for each in worker.events("a corrupt batch stops its partition")) == places
    assert paidan("tail", "--topic", topic, "--from-start", "--no-follow").count("\n") == 40

    rounds = count()

    def unhealthy_though_busy():
        send(f"busy{next(rounds)}-", 2)
        wait_for(lambda: city.lag() == 40, "the partition that is whole")
        return worker.get("/healthz")[0] == 503

    wait_for(unhealthy_though_busy, "ill health")
    repairs[1]()
    wait_for(lambda: city.lag() == 20, "the repaired partition")
    assert worker.stop() == 0

    city.settings["pass_corrupt"] = places[:1]
    city.save()
    route_all(city)
    found = city.audit([*(id for id in sent if not id.startswith("damaged0")), places[0]])
    assert not found.faults and not found.duplicates and found.causes == {places[0]: "corrupt"}
    (letter,) = contents(city, city.stream.dead_topic)
    assert sent["damaged0-0"] in letter.value()
    assert "offsets 10 to 19 fail their checksum" in paidan("replay", code=1)


def has_emptied_marker(folder):
    for file in folder.glob("*.log"):
        try:
            rest = file.read_bytes()
        except FileNotFoundError:  # the cleaner has replaced it
            continue
        while rest:
            if rest[22] & IS_MARKER and not int.from_bytes(rest[COUNT]):
                return True
            rest = rest[BATCH_PREFIX + int.from_bytes(rest[8:BATCH_PREFIX]) :]
    return False


def test_a_marker_that_compaction_has_emptied_is_read_past(city, broker):
    city.create()
    topic = city.stream.corrections_topic
    set_topic(city, topic, {"segment.ms": 100, "min.cleanable.dirty.ratio": 0.01, "delete.retention.ms": 0})
    city.send(traffic(1).items())
    route_all(city)
    department = city.producer({"transactional.id": city.prefix})
    department.init_transactions(60)
    department.begin_transaction()
    city.send([("filler", None)], topic=topic, producer=department)
    # Restarting aborts it. Kafka then keeps the marker, even emptied, as all that it has of this producer.
    city.producer({"transactional.id": city.prefix}).init_transactions(60)

    def emptied():
        city.send([("filler", None)], topic=topic)  # a segment closes only when something follows it
        return has_emptied_marker(broker.data / f"{topic}-0")

    wait_for(emptied, "compaction")
    ((_, first),) = arrivals(city)
    send_corrections(city, [correct(first, "li", closed="spam")])
    city.start_worker()
    city.wait_until_corrected()
    assert holders(arrivals(city)) == {first.id: set()}
