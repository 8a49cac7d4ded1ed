"""What goes in comes out: real workers on real Kafka, with nothing failing but the records."""

import asyncio
import base64
import json
import random
from codecs import BOM_UTF8
from collections import defaultdict

import pytest
from aiokafka import AIOKafkaClient, AIOKafkaProducer
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from models.classifier import Classifier
from schemas.inputs import decode_input
from scripts.deployment import wait_for
from tests.support.faulty import FAULTY
from tests.support.traffic import contents, record, route_all, routed, set_topic, topic_settings, traffic
from worker.kafka.clients import open_consumer


def noise(length):
    """Text that compression cannot shrink much."""
    return base64.b64encode(random.Random(0).randbytes(length)).decode()[:length]


def test_each_message_arrives_once_where_the_model_sends_it(city, model):
    city.create(partitions=3)
    sent = traffic(1500) | dict([record("vague", "嗯")])
    city.send(sent.items(), headers=[("trace", b"\xff1"), ("empty", None)])
    worker = route_all(city)

    found = city.audit(sent)
    assert not found.faults and not found.duplicates
    classifier = Classifier.open(model)
    decisions = classifier.decide([decode_input(value).message for value in sent.values()])
    assert found.labels == {id: decision.label for id, decision in zip(sent, decisions, strict=True)}
    places = [
        city.stream.review_topic if each.review else city.stream.routes[each.label] for each in decisions
    ]
    assert found.topics == dict(zip(sent, places, strict=True))
    assert len(set(places)) == 8
    for each in contents(city, *city.stream.output_topics):
        assert each.value().endswith(b'"message":' + sent[each.key().decode()] + b"}")
        assert each.headers() == [("trace", b"\xff1"), ("empty", None)]
    assert worker.events("model ready")[0]["runtime"] == classifier.runtime


def test_messages_with_one_key_stay_in_order(city):
    city.table["worker"]["max_batch"] = 50
    city.create(partitions=3)
    city.send((f"citizen-{n % 7}", value) for n, value in enumerate(traffic(2000, "").values()))
    route_all(city)

    arrived, partitions = defaultdict(list), defaultdict(set)
    for each in contents(city, *city.stream.output_topics):
        arrived[each.topic(), each.key()].append(int(json.loads(each.value())["id"]))
        partitions[each.topic(), each.key()].add(each.partition())
    assert sum(map(len, arrived.values())) == 2000
    assert all(numbers == sorted(numbers) for numbers in arrived.values())
    assert all(len(used) == 1 for used in partitions.values())


def test_bad_records_become_dead_letters_and_odd_ones_are_routed(city):
    city.settings["max_bytes"] = 100_000
    city.create()
    bad = {
        "not_json": b'{"text": "PRIVATE',
        "not_utf8": '{"text": "路灯 PRIVATE"}'.encode("gb18030"),
        "not_object": b'["PRIVATE"]',
        "tombstone": None,
        "no_text": b'{"id": "blank", "text": " ", "name": "PRIVATE"}',
        "wrong_type": b'{"id": "typed", "text": ["PRIVATE"]}',
        "too_deep": b'{"text": "PRIVATE", "more": ' + b"[" * 40_000 + b"]" * 40_000 + b"}",
        "too_large": record("large", "PRIVATE" * 20_000)[1],
    }
    odd = {
        "bom": BOM_UTF8 + record("bom")[1],
        "2027010200000000153": '{"id": 2027010200000000153, "text": "路灯不亮"}'.encode(),
        "title": '{"id": "title", "title": "路灯不亮"}'.encode(),
        "half": b'{"id": "half", "text": "\\u8def\\u706f\\ud83d"}',
        "long": record("long", "路灯不亮" * 5000)[1],
    }
    city.send([(None, '{"text": "没有编号"}'.encode()), *bad.items(), *odd.items()])
    worker = route_all(city)

    letters = {
        dict(each.headers())["paidan-cause"].decode(): each for each in contents(city, city.stream.dead_topic)
    }
    assert {cause: letter.value() for cause, letter in letters.items()} == bad
    for offset, cause in enumerate(bad, start=1):
        headers = dict(letters[cause].headers())
        assert headers["paidan-source"].decode() == f"{city.stream.topic}:0:{offset}"
        assert b"PRIVATE" not in b"".join(headers.values())
    assert dict(letters["no_text"].headers())["paidan-id"] == b"blank"
    assert sorted(each["id"] for _, each in routed(city)) == sorted([*odd, f"{city.stream.topic}:0:0"])
    assert "PRIVATE" not in worker.output


def test_a_header_name_in_another_encoding_blocks_nothing(city):
    class Gbk(str):
        def encode(self, *_):
            return super().encode("gbk")

    async def send(id, codec):
        """As a portal written in C could. Python's clients will not, short of this."""
        async with AIOKafkaProducer(bootstrap_servers=city.bootstrap) as portal:
            batch = portal.create_batch()
            batch._builder = _DefaultRecordBatchBuilderPy(2, codec, 0, -1, -1, 0, 10_000)
            for name, headers in ((f"{id}-before", []), (id, [(Gbk("来源"), b"1")]), (f"{id}-after", [])):
                batch.append(timestamp=None, key=name.encode(), value=record(name)[1], headers=headers)
            await (await portal.send_batch(batch, city.stream.topic, partition=0))

    city.create()
    city.send([record("first")])
    asyncio.run(send("plain", 0))
    asyncio.run(send("gzip", 1))
    route_all(city)
    found = city.audit(
        ["first", *(id + end for id in ("plain", "gzip") for end in ("-before", "", "-after"))]
    )
    assert not found.faults and not found.duplicates and not found.causes
    headers = {each.key(): each.headers() for each in contents(city, *city.stream.output_topics)}
    assert headers[b"plain"] == headers[b"gzip"] == [(r"\xc0\xb4Դ", b"1")]


@pytest.mark.parametrize("code", [14, 15, 16], ids=["loading", "not available", "not coordinator"])
def test_a_coordinator_that_cannot_yet_tell_the_commits_causes_no_repeat(city, monkeypatch, code):
    """A broker answers so for a moment after it restarts."""
    refusals, send = [code] * 2, AIOKafkaClient.send

    async def refuse_at_first(client, node, request, **options):
        response = await send(client, node, request, **options)
        if isinstance(request, OffsetFetchRequest) and refusals:
            response.topics, response.error_code = [], refusals.pop()
        return response

    async def read(count):
        async with open_consumer(city.config.kafka, group_id=city.config.group("messages")) as consumer:
            consumer.subscribe([city.stream.topic])
            keys = [(await consumer.getone()).key for _ in range(count)]
            await consumer.commit()
            return keys

    city.create()
    city.send([record("routed"), record("waiting")])
    assert asyncio.run(read(1)) == [b"routed"]
    monkeypatch.setattr(AIOKafkaClient, "send", refuse_at_first)
    assert asyncio.run(read(1)) == [b"waiting"] and not refusals


def test_portals_may_compress(city):
    city.table["kafka"]["compression"] = "zstd"
    city.create()
    sent = {}
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        sent |= (batch := traffic(200, codec))
        city.send(batch.items(), producer=city.producer({"compression.type": codec}))
    route_all(city)
    assert not city.audit(sent).faults


def test_aborted_records_are_not_routed_and_markers_leave_no_lag(city):
    city.create()
    portal = city.producer({"transactional.id": city.prefix})
    portal.init_transactions(60)
    for prefix in ("kept", "aborted", "also-kept", "aborted-last"):
        portal.begin_transaction()
        city.send(traffic(40, prefix).items(), producer=portal)
        (portal.abort_transaction if "aborted" in prefix else portal.commit_transaction)(60)
    route_all(city)
    found = city.audit(traffic(40, "kept") | traffic(40, "also-kept"))
    assert not found.faults and not found.duplicates


def test_gaps_from_compaction_are_passed(city):
    city.create()
    eager = {"cleanup.policy": "compact", "segment.ms": 100, "min.cleanable.dirty.ratio": 0.01}
    set_topic(city, city.stream.topic, eager)
    city.send((f"key-{n % 10}" if n % 3 else id, value) for n, (id, value) in enumerate(traffic(90).items()))
    fillers = iter(traffic(10_000, "filler").values())

    def compacted():
        city.send([("filler", next(fillers))])  # a segment closes only when something follows it
        return "m1" not in {json.loads(each.value())["id"] for each in contents(city, city.stream.topic)}

    wait_for(compacted, "compaction")
    route_all(city)
    left = {json.loads(each.value())["id"] for each in contents(city, city.stream.topic)}
    assert {"m0", "m89"} < left
    assert not city.audit(left).lost


def test_a_refused_record_does_not_stop_those_after_it(city):
    city.settings["routes"] = dict.fromkeys(city.settings["routes"], f"{city.prefix}.everything")
    city.settings["rules"] = [{"name": "all", "keywords": list("的了不，"), "label": "交通运输"}]
    city.create()
    set_topic(city, f"{city.prefix}.everything", {"max.message.bytes": 20_000})
    sent = traffic(200, "a") | dict([record("large", "的" + noise(30_000))]) | traffic(200, "b")
    city.send(sent.items())
    route_all(city)

    found = city.audit(sent)
    assert not found.faults and not found.duplicates
    assert found.causes == {"large": "rejected"}
    assert [each.value() for each in contents(city, city.stream.dead_topic)] == [sent["large"]]
    order = [each["id"] for _, each in routed(city, f"{city.prefix}.everything")]
    assert len(order) > 350 and order == [id for id in sent if id in order]


def test_an_input_one_byte_under_the_limit(city, paidan):
    """Under `init`'s settings it is routed. Under Kafka's, a prefix is kept and replay finds the rest."""
    city.create()
    limit = int(topic_settings(city, city.stream.topic)["max.message.bytes"])

    def largest(id):
        framing = 61 + 11 + len(id)  # the batch's header, the record's, and the key
        return record(id, noise(limit - 1 - framing - len(record(id, "")[1])))

    worker = city.start_worker()
    city.send([largest("roomy")])
    city.wait_until_drained()
    assert city.audit(["roomy"]).labels.keys() == {"roomy"}

    for topic in city.stream.output_topics:
        set_topic(city, topic, {"max.message.bytes": limit})
    city.send([largest("tight"), record("next")])
    city.wait_until_drained()
    found = city.audit(["roomy", "tight", "next"])
    assert not found.faults and found.causes == {"tight": "rejected"}
    (letter,) = contents(city, city.stream.dead_topic)
    assert len(letter.value()) > limit // 3 and largest("tight")[1].startswith(letter.value())
    assert int(dict(letter.headers())["paidan-truncated"]) == len(largest("tight")[1])

    for topic in city.stream.output_topics:
        set_topic(city, topic, {"max.message.bytes": 2 * limit})
    assert "Raise its max.message.bytes" in paidan("replay", code=1)
    set_topic(city, city.stream.topic, {"max.message.bytes": 2 * limit})
    assert "Replayed 1 " in paidan("replay")
    city.wait_until_drained()
    assert [each["message"] for _, each in routed(city) if each["id"] == "tight"] == [
        json.loads(largest("tight")[1])
    ]
    assert worker.stop() == 0


def test_a_message_that_breaks_the_model_dies_alone(city):
    city.create()
    sent = traffic(20, "a") | dict([record("bad", "POISON PRIVATE")]) | traffic(20, "b")
    city.send(sent.items())
    worker = route_all(city, FAULTY)

    found = city.audit(sent)
    assert not found.faults and not found.duplicates
    assert found.causes == {"bad": "model_error"}
    assert worker.events("the model failed on a message")[0]["error"] == "ValueError"
    assert "PRIVATE" not in worker.output


def test_a_copy_that_is_too_large_dies_alone_and_is_replayed_alone(city, paidan):
    desk = f"{city.prefix}.desk"
    city.settings |= {"status": True, "rules": [{"name": "gas", "keywords": ["煤气"], "copy_to": desk}]}
    city.create()
    set_topic(city, desk, {"max.message.bytes": 200})
    city.send([record("gas", "楼道里有煤气味")])
    city.start_worker()
    city.wait_until_drained()
    (letter,) = contents(city, city.stream.dead_topic)
    assert dict(letter.headers())["paidan-copy-to"] == desk.encode()

    set_topic(city, desk, {"max.message.bytes": 100_000})
    assert "Replayed 1 " in paidan("replay")
    city.wait_until_drained()
    arrived = {topic: each.get("copy", False) for topic, each in routed(city)}
    assert len(routed(city)) == 2 and arrived.pop(desk)
    ((_, status),) = routed(city, city.stream.status_topic)
    assert [status["topic"]] == list(arrived) and status["outcome"] != "dead"
    assert not city.audit(["gas"]).faults
