"""What an operator sees and does: start-up checks, health, metrics, status, replay, several streams."""

import asyncio
import json
import re
import shutil
import time
from collections import Counter
from pathlib import Path

import pytest
import yaml
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient

from models.store.folder import ModelFolder
from scripts.deployment import wait_for
from scripts.services import free_port
from tests.support import toy
from tests.support.faulty import FAULTY
from tests.support.traffic import contents, record, route_all, routed, set_topic, traffic
from training.train import train
from worker.cli.demo import SAMPLE
from worker.stream.handover import take_over

ALERTS = Path(__file__).parents[3] / "deploy" / "alerts.yml"


def delete_up_to(city, offset):
    """What retention does to the input."""
    admin = AdminClient(city.client)
    next(iter(admin.delete_records([TopicPartition(city.stream.topic, 0, offset)]).values())).result()


def test_a_label_with_no_route_stops_start_up(city, paidan):
    del city.settings["routes"]["环境保护"]
    city.create()
    assert (
        'under [streams.messages.routes], add a line for each, such as "环境保护"'
        in paidan("worker", code=1).lower()
    )


def test_a_missing_topic_stops_start_up(city, paidan):
    city.create()
    city.settings["routes"]["环境保护"] = f"{city.prefix}.absent"
    city.save()
    assert f"{city.prefix}.absent. Create them with `paidan init --create-topics`" in paidan("worker", code=1)


@pytest.mark.parametrize(
    ("output", "setting", "fix"),
    [
        (-2, {"retention.ms": 604800000}, "retention.ms=-1"),
        (-1, {"retention.bytes": 10**9}, "retention.bytes=-1"),
        (0, {"cleanup.policy": "compact"}, "cleanup.policy=delete"),
    ],
    ids=["review", "dead letters", "a department"],
)
def test_a_topic_that_would_delete_messages_stops_start_up(city, paidan, output, setting, fix):
    city.create()
    topic = city.stream.output_topics[output]
    set_topic(city, topic, setting)
    assert f"Set {fix} on {topic}" in paidan("worker", code=1)
    assert "ready" in paidan("init", "--create-topics", PAIDAN_STREAMS__MESSAGES__ALLOW_EXPIRY="true")


def test_two_workers_cannot_share_a_port(city, paidan):
    city.table["monitor"]["port"] = free_port()
    city.create()
    assert city.start_worker().wait_for_event("monitoring")["host"] == "127.0.0.1"
    assert "PAIDAN_MONITOR__PORT" in paidan("worker", code=1)


def test_health_and_metrics_follow_a_stall_and_its_end(city, model, paidan, tmp_path):
    city.table["monitor"] |= {"interval_seconds": 0.2, "stall_seconds": 3}
    city.create()
    sent = dict([record("held", "HOLD"), ("broken", b"{")]) | traffic(200)
    two_days_ago = time.time() - 2 * 86_400  # after seven, Kafka's next clean-up would delete them
    city.send(sent.items(), timestamp=int(1000 * two_days_ago))
    worker = city.start_worker(FAULTY, GATE=str(tmp_path / "gate"))
    wait_for(lambda: worker.get("/healthz") == (503, "no progress: messages\n"), "ill health")
    wait_for(lambda: worker.metric("paidan_lag") == len(sent), "the lag to show")
    assert worker.metric("paidan_oldest_waiting_seconds") > 86_400
    status = json.loads(paidan("status", "--json"))["messages"]
    assert (status["workers"], status["lag"]) == (1, len(sent)) and status["oldest_waiting_seconds"] > 86_400

    (tmp_path / "gate").touch()
    wait_for(lambda: worker.metric("paidan_lag") == 0, "the lag to go")
    assert worker.get("/healthz")[0] == 200 and worker.metric("paidan_oldest_waiting_seconds") == 0
    arrived = Counter(("review" if each["review"] else "routed", each["label"]) for _, each in routed(city))
    for (outcome, label), count in arrived.items():
        assert (
            worker.metric("paidan_messages_total", stream="messages", outcome=outcome, label=label) == count
        )
    assert worker.metric("paidan_dead_letters_total", cause="not_json") == 1
    assert worker.metric("paidan_decisions_total", decided_by="fast") == len(sent) - 1
    assert worker.metric("paidan_batch_size_sum") == len(sent)
    for stage in ("decode", "infer", "route", "publish", "commit"):
        assert worker.metric("paidan_stage_seconds_sum", stage=stage) > 0
    version = ModelFolder(model).manifest().version
    assert worker.metric("paidan_model_info", version=version) == 1
    assert re.search(rf"waiting +0\n.*{version}\n.*{version}\n.*1 \(not_json 1\)", paidan("status"))

    rules = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
    watched = {name for rule in rules for name in re.findall(r"(?:paidan|process)_\w+", rule["expr"])}
    assert watched <= set(re.findall(r"^\w+", worker.get("/metrics")[1], re.MULTILINE))
    assert worker.stop() == 0
    assert all({"time", "level", "event"} <= json.loads(line).keys() for line in worker.output.splitlines())


def test_reviews_are_counted_by_their_reason(city):
    city.settings["routes"]["环境保护"] = f"{city.prefix}.messages.review"
    city.create()
    city.send((traffic(200) | dict([record("vague", "嗯")])).items())
    worker = city.start_worker()
    city.wait_until_drained()
    reasons = Counter(
        each.get("review_reason", "routing") for _, each in routed(city, city.stream.review_topic)
    )
    assert "routing" in reasons and len(reasons) > 1
    assert {reason: worker.metric("paidan_reviews_total", reason=reason) for reason in reasons} == reasons
    assert worker.metric("paidan_reviews_total") == reasons.total()


def test_with_why_records_carry_phrases_before_and_after_a_swap(city, model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    city.settings |= {"model": str(folder), "why": True}
    city.table["worker"]["reload_seconds"] = 0.1
    city.create()
    worker = city.start_worker()
    city.send(traffic(10, "before").items())
    city.wait_until_drained()
    later = train(sorted(SAMPLE.glob("*.jsonl")), folder, "fast", seed=1, target_accuracy=0.8).version
    (folder / "current").write_text(later)
    worker.wait_for_event("model ready", 2)
    city.send(traffic(10, "after").items())
    city.wait_until_drained()

    arrived = [each for _, each in routed(city)]
    assert [each["model"] for each in arrived].count(later) == 10 < len(arrived)
    for each in arrived:
        words = each["message"]["title"] + each["message"]["text"]
        assert each["phrases"] and all(phrase["text"] in words for phrase in each["phrases"])


def test_messages_that_kafka_deleted_unread_are_reported(city, paidan):
    city.create()
    city.send(traffic(10).items())
    route_all(city)
    city.send(traffic(30, "later").items())
    delete_up_to(city, 35)
    assert re.search(r"EXPIRED +25 offsets", paidan("status"))
    worker = city.start_worker()
    city.wait_until_drained()
    assert worker.metric("paidan_expired_offsets") == 25


def test_replay_sends_each_dead_letter_once_under_its_first_id(city, paidan):
    city.create(partitions=2)
    nameless = '{"text": "POISON 路灯不亮"}'.encode()
    sent = [record("named", "POISON"), ("k", nameless), ("junk", b"{")]
    city.send(sent, partition=1, headers=[("trace", b"7")])
    route_all(city, FAULTY)
    again = city.producer()  # as after a crash between publishing and committing
    for letter in contents(city, city.stream.dead_topic):
        again.produce(
            letter.topic(), letter.value(), letter.key(), letter.partition(), headers=letter.headers()
        )
    again.flush()

    city.start_worker()
    assert "Replayed 3 (model_error 2, not_json 1)" in paidan("replay")
    city.wait_until_drained()
    assert "1 (not_json 1)" in paidan("status")
    assert "not a cause" in paidan("replay", "--dismiss", "json", code=1)
    assert "Replayed 0. Dismissed 1" in paidan("replay", "--dismiss", "not_json")
    assert "Replayed 0. Dismissed 0" in paidan("replay")

    arrived = sorted((each["id"], each["source"]["offset"]) for _, each in routed(city))
    assert arrived == [("named", 0), (f"{city.stream.topic}:1:1", 1)]
    assert all(
        each.headers() == [("trace", b"7")] for each in contents(city, *city.stream.output_topics[:-1])
    )


def test_replay_never_passes_off_a_prefix_as_the_message(city, paidan):
    city.create()
    set_topic(city, city.stream.dead_topic, {"max.message.bytes": 2000})
    city.send([record("long", " " * 5000), record("short", " "), record("fine")])
    route_all(city)
    delete_up_to(city, 1)
    said = paidan("replay", code=1)
    assert "Replayed 1 " in said and "Only the beginning of long is left" in said
    assert [each.key() for each in contents(city, city.stream.topic)] == [b"short", b"fine", b"short"]


def test_a_busy_stream_does_not_starve_another(city, tmp_path):
    news = tmp_path / "news"
    labels = train([toy.write(tmp_path / "news.jsonl", toy.rows(200))], news, "fast").labels
    city.table["streams"]["news"] = {
        "topic": f"{city.prefix}.news",
        "model": "news",
        "routes": dict.fromkeys(labels, f"{city.prefix}.desk"),
        "fields": {"id": "编号", "text": "正文"},
    }
    city.create()
    city.send(traffic(20_000).items())
    city.start_worker(FAULTY, PACE="0.01")
    wait_for(city.committed, "the backlog to be started on")
    city.send([(None, json.dumps({"编号": n, "正文": "今日要闻"}).encode()) for n in range(100)], "news")
    city.wait_until_drained("news")
    assert city.lag() > 10_000
    found = city.audit(map(str, range(100)), "news")
    assert not found.faults and len(found.labels) == 100 and set(found.labels.values()) <= set(labels)


def test_a_shadow_dispatches_nothing_and_leaves_the_messages_to_a_live_stream_beside_it(city):
    city.settings |= {"shadow": True, "status": True}
    city.create()
    shadow = city.stream
    city.settings["shadow"] = False
    city.create()
    asyncio.run(take_over(city.config))  # as far as a live worker gets, if it crashes on its first batch
    city.send((sent := traffic(100) | {"junk": b'{"id": "junk"}'}).items())
    worker = city.start_worker(PAIDAN_STREAMS__MESSAGES__SHADOW="true")
    wait_for(lambda: len(contents(city, *shadow.output_topics)) == len(sent), "the shadow's decisions")
    assert worker.stop() == 0
    assert not contents(city, *city.stream.output_topics, city.stream.status_topic)

    route_all(city)
    found = city.audit(sent)
    assert not found.faults
    foretold = {each["id"]: each["shadow_of"] for _, each in routed(city, shadow.shadow_topic)}
    assert foretold | {"junk": city.stream.dead_topic} == found.topics
