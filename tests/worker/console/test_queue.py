"""The review queue on real Kafka and Redis, a tick at a time."""

import asyncio
import time

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource
from msgspec.structs import replace

from schemas.console import Choice
from schemas.corrections import correct, decode_correction
from schemas.errors import PaidanError
from schemas.message import Phrase
from schemas.records import encode
from scripts.audit import read_topics
from scripts.deployment import wait_for
from tests.support import toy
from tests.support.learning import (
    AIR,
    ROADS,
    decided,
    everything_in_redis,
    paidan,
    send_corrections,
    with_redis,
)
from worker.console.review_feed import ReviewFeed
from worker.sidecar.collecting import Collector
from worker.state import desk as desks
from worker.state.actions import ActionLog
from worker.state.desk import Desk
from worker.state.recent import Recent


@pytest.fixture
def town(town):
    town.table["console"] = {"undo_seconds": 0}
    town.create(partitions=2)
    return town


def review(town, rows, name="messages", **fields):
    """Puts them in the review topic, a second apart, and the last the oldest."""
    topic, producer = town.config.streams[name].review_topic, town.producer()
    records = [decided(row, **{"stream": name, "review": True, "sent_to": topic} | fields) for row in rows]
    for age, record in enumerate(records):
        producer.produce(topic, encode(record), record.id, timestamp=int(1000 * (time.time() - age)))
    assert not producer.flush(60)
    return records


def at_desk(town, work, name="messages"):
    return with_redis(town, lambda client, config, _: work(Desk(client, config, name, "review")))


def tick(town, name="messages"):
    """As a sidecar that has just started. Returns who waits, oldest first."""

    async def once(desk):
        feed = ReviewFeed(desk)
        await feed.tick()
        await feed.close()
        return await desk.waiting()

    return at_desk(town, once, name)


def choose(town, id, by="li", revision=1, label=AIR):
    return at_desk(town, lambda desk: desk.choose(by, id, Choice(revision=revision, by=by, label=label)))


def state(town, id):
    return at_desk(town, lambda desk: desk.choices([id]))[id].state


def corrections(town):
    found = read_topics(town.bootstrap, [town.stream.corrections_topic])
    return [decode_correction(e.key(), e.value(), "messages", town.stream).record for e in found if e.value()]


def wipe(town):
    async def delete(desk):
        await desk.client.delete(*await desk.client.keys(f"{desk.prefix}*"))

    at_desk(town, delete)


def expire_all(town):
    admin, topic = AdminClient(town.client), town.stream.review_topic
    for done in admin.delete_records([TopicPartition(topic, index, -1) for index in (0, 1)]).values():
        done.result(60)


def test_kafka_rebuilds_the_queue_as_it_was(town):
    rows = toy.rows(7)
    settled, closed, returned, _, repeated, *untouched = review(town, rows)
    assert tick(town) == [row["id"] for row in reversed(rows)]

    send_corrections(town, [correct(settled, "li", AIR), correct(closed, "li", closed="spam")])
    send_corrections(town, [replace(correct(returned, "a department", review=True), revision=2)])
    review(town, rows[2:3], revision=2, by="a department")
    review(town, rows[3:4], revision=1, withdrawn=True)
    review(town, [rows[0], rows[4]])  # delivered twice
    review(town, toy.rows(1, seed=1), copy=True)
    review(town, toy.rows(1, seed=2), stream="another")
    town.send([(None, b"\xff"), (None, None)], topic=town.stream.review_topic)
    town.send([(untouched[0].id, b"not a correction")], topic=town.stream.corrections_topic)

    expected = [untouched[1].id, untouched[0].id, repeated.id, returned.id]
    assert tick(town) == expected
    wipe(town)
    assert tick(town) == expected
    (card,) = at_desk(town, lambda desk: desk.cards([returned.id]))
    assert (card.reason, card.by) == ("returned", "a department")


def test_a_wipe_during_a_rebuild_does_not_offer_what_was_settled(town, monkeypatch):
    (record,) = review(town, toy.rows(1))
    send_corrections(town, [correct(record, "li", AIR)])
    record_events = Desk.record

    async def then_wipe(desk, events, progress):
        done = await record_events(desk, events, progress)
        if "corrections" in progress.field:
            await desk.client.delete(*await desk.client.keys(f"{desk.prefix}*"))
        return done

    monkeypatch.setattr(Desk, "record", then_wipe)
    assert tick(town) == []


def test_reviewers_are_handed_different_messages_until_a_hold_runs_out(town):
    newer, older = review(town, toy.rows(2))
    tick(town)

    def handed(visitor):
        held = at_desk(town, lambda desk: desk.take(visitor))
        return held and held.card.id

    assert [handed(each) for each in ("li", "wang", "li", "zhao")] == [older.id, newer.id, older.id, None]
    assert not choose(town, older.id, "wang")
    at_desk(town, lambda desk: desk.skip("wang", newer.id))
    assert handed("wang") is None
    town.table["console"]["hold_seconds"] = 1
    town.save()
    assert handed("zhao") == newer.id
    wait_for(lambda: handed("chen") == newer.id, "the hold to run out")


def test_of_many_choices_at_once_one_counts_and_one_is_published(town):
    (record,) = review(town, toy.rows(1))
    tick(town)

    async def race(desk):
        choices = [Choice(revision=1, by=f"person{number}", label=AIR) for number in range(20)]
        won = await asyncio.gather(*(desk.choose(each.by, record.id, each) for each in choices))
        feeds = [ReviewFeed(desk), ReviewFeed(desk)]
        await asyncio.gather(*(each.tick() for each in feeds))
        await asyncio.gather(*(each.close() for each in feeds))
        return [each.by for each, counted in zip(choices, won, strict=True) if counted]

    (winner,) = at_desk(town, race)
    assert [(each.by, each.revision) for each in corrections(town)] == [(winner, 1)]
    assert not choose(town, record.id, "another", revision=2)


def test_a_choice_outlives_a_sidecar_that_dies_before_publishing_it(town, monkeypatch):
    (record,) = review(town, toy.rows(1))
    tick(town)
    assert choose(town, record.id)
    monkeypatch.setattr(desks, "RESEND_SECONDS", 0)
    assert len(at_desk(town, Desk.lease)) == 1  # and nothing more is heard of that sidecar
    assert not at_desk(town, lambda desk: desk.undo("li", record.id, "li"))
    assert not choose(town, record.id, "wang")

    assert tick(town) == tick(town) == []
    (sent,) = corrections(town)
    assert (sent.by, sent.label, sent.message, state(town, record.id)) == ("li", AIR, record.message, "sent")


def test_a_choice_taken_back_in_time_is_never_published(town):
    town.table["console"]["undo_seconds"] = 600
    town.save()
    newer, older = review(town, toy.rows(2))
    tick(town)
    choose(town, older.id)
    assert tick(town) == [newer.id]
    assert not at_desk(town, lambda desk: desk.undo("wang", older.id, "wang"))
    assert at_desk(town, lambda desk: desk.undo("li", older.id, "li"))
    assert (tick(town), corrections(town)) == ([older.id, newer.id], [])


def test_a_correction_from_elsewhere_stops_a_choice_that_has_not_left(town):
    (record,) = review(town, toy.rows(1))
    tick(town)
    choose(town, record.id)
    send_corrections(town, [correct(record, "a script", ROADS)])
    tick(town)
    assert ([each.by for each in corrections(town)], state(town, record.id)) == (["a script"], "overtaken")
    assert not choose(town, record.id, revision=2)


def test_a_page_from_before_a_message_came_back_cannot_settle_it(town):
    rows = toy.rows(1)
    review(town, rows, revision=2)
    tick(town)
    assert [choose(town, rows[0]["id"], revision=revision) for revision in (1, 3)] == [False, True]


def test_what_is_sent_is_what_was_shown_though_an_id_is_used_twice(town):
    (first,) = review(town, toy.rows(1))
    tick(town)
    review(town, [toy.rows(1, seed=1)[0] | {"id": first.id}])
    choose(town, first.id)
    tick(town)
    assert [each.message for each in corrections(town)] == [first.message]


def test_a_choice_that_kafka_refuses_is_kept(town):
    (record,) = review(town, [toy.rows(1)[0] | {"photo": "x" * 5000}])
    tick(town)
    choose(town, record.id)
    limit_corrections(town, 1000)
    with pytest.raises(PaidanError, match=r"max\.message\.bytes"):
        tick(town)
    at_desk(town, lambda desk: desk.tidy(0))
    assert at_desk(town, Desk.counts).unsent == 1


def limit_corrections(town, size):
    admin = AdminClient(town.client)
    entry = ConfigEntry("max.message.bytes", str(size), incremental_operation=AlterConfigOpType.SET)
    topic = ConfigResource("topic", town.stream.corrections_topic, incremental_configs=[entry])
    admin.incremental_alter_configs([topic])[topic].result(60)
    wait_for(lambda: admin.describe_configs([topic])[topic].result(60)[entry.name].value == str(size), "it")


def test_what_kafka_has_deleted_leaves_the_queue_and_is_counted(town):
    chosen, *_ = review(town, toy.rows(3))
    tick(town)
    choose(town, chosen.id)
    expire_all(town)
    (later,) = review(town, toy.rows(1, seed=1))
    assert tick(town) == [later.id]
    assert (at_desk(town, Desk.counts).expired, state(town, chosen.id), corrections(town)) == (2, "lost", [])
    wipe(town)
    assert tick(town) == [later.id]


def test_redis_gets_only_masked_text_and_the_department_the_original(town):
    phone = "13812345678"
    row = {
        "id": phone,
        "title": f"电话{phone}",
        "text": "啊" * 19_995 + phone,
        "address": "secret",
        "label": AIR,
    }
    (record,) = review(town, [row], summary=f"请打{phone}", phrases=(Phrase(phone[:6], 1.0),))
    with_redis(town, lambda *place: Collector(*place).collect([(time.time(), record)]))
    (id,) = tick(town)
    assert choose(town, id)
    tick(town)
    held = everything_in_redis(town)
    assert "[number]" in held
    assert phone[:5] not in held and "secret" not in held
    assert [(each.id, each.message) for each in corrections(town)] == [(phone, record.message)]


def test_a_forgotten_message_leaves_all_of_the_console_and_only_in_its_own_stream(town):
    town.table["streams"]["news"] = town.settings | {"topic": f"{town.prefix}.news"}
    town.create()
    rows = [row | {"id": f"to-forget-{row['id']}", "title": "unrepeatable"} for row in toy.rows(2)]
    waiting, chosen = records = review(town, rows)
    review(town, rows, "news")
    with_redis(town, lambda *place: Collector(*place).collect([(time.time(), each) for each in records]))
    tick(town)
    choose(town, chosen.id)
    log = ActionLog(town.config.console)
    log.add("li", "route", "messages", chosen.id, AIR)
    assert len(with_redis(town, lambda *place: Recent(*place).rows())) == 2

    assert "the review queue" in paidan(town, "forget", waiting.id, "--stream", "messages")
    paidan(town, "forget", chosen.id, "--stream", "messages")
    assert "to-forget" not in everything_in_redis(town) and "unrepeatable" not in everything_in_redis(town)
    assert [(each.by, each.message, each.detail) for each in log.read(log.days()[0])] == [("li", "", "")]
    wipe(town)
    assert (tick(town), corrections(town)) == ([], [])
    assert tick(town, "news") == [chosen.id, waiting.id]
