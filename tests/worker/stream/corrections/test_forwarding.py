"""Corrections through a real worker."""

import json

import msgspec
from msgspec.structs import replace

from schemas.corrections import correct, decode_routed
from scripts.audit import read_topics
from scripts.deployment import wait_for
from tests.support import toy
from tests.support.learning import (
    AIR,
    ROADS,
    SCHOOLS,
    arrivals,
    decided,
    holders,
    paidan,
    send_corrections,
    send_rows,
)
from tests.support.traffic import set_topic


def rewritten(record):
    """As a client would send it after parsing the JSON."""
    return replace(record, message=msgspec.Raw(json.dumps(json.loads(bytes(record.message))).encode()))


def one_routed_message(town):
    send_rows(town, [next(row for row in toy.rows(9) if row["label"] == ROADS)])
    town.wait_until_drained()
    ((_, first),) = arrivals(town)
    return first


def moves(town):
    """What corrections have sent: (revision, whether it is a withdrawal, topic)."""
    return sorted((each.revision, each.withdrawn, topic) for topic, each in arrivals(town) if each.revision)


def test_every_kind_of_correction_leaves_one_holder_with_the_original_bytes(town):
    town.settings["status"] = True
    town.create(partitions=2)
    ids = ["moved", "confirmed", "conflict", "chain", "spam", "returned", "unknown", "expired"]
    rows = [row for row in toy.rows(60, seed=1) if row["label"] == ROADS]
    sent = {
        id: f'{{ "id":"{id}",\t"title": "{row["text"]}", "text": "13912345678", "n": 1.50}}'.encode()
        for id, row in zip(ids, rows, strict=False)
    }
    town.send([(f"key-{id}", raw) for id, raw in sent.items()], headers={"trace": "t"})
    worker = town.start_worker()
    town.wait_until_drained()
    first = {record.id: rewritten(record) for _, record in arrivals(town)}
    chain = correct(first["chain"], "li", AIR)
    gone = replace(first["expired"].source, offset=10**9)
    corrections = [
        correct(first["moved"], "li", AIR),
        correct(first["confirmed"], "li"),
        correct(first["conflict"], "li", AIR),
        chain,
        correct(first["spam"], "li", closed="spam"),
        correct(first["returned"], "li", review=True),
        correct(first["unknown"], "li", "信访"),
        correct(replace(first["expired"], source=gone, message=msgspec.Raw(sent["expired"])), "li", AIR),
    ]
    send_corrections(town, corrections, partition=0)
    town.send([("junk", b'{"text": "SECRET"}')], topic=town.stream.corrections_topic)
    town.wait_until_corrected()

    # A new process, and another partition, as a producer with another partitioner would choose.
    assert worker.stop() == 0
    worker = town.start_worker()
    send_corrections(town, [correct(first["conflict"], "wang", SCHOOLS)], partition=1)
    send_corrections(town, [correct(chain, "li", SCHOOLS), *corrections], partition=0)
    town.send([("key-moved", sent["moved"])], headers={"trace": "t"})
    town.wait_until_corrected()
    town.wait_until_drained()

    routes, review, arrived = town.stream.routes, town.stream.review_topic, arrivals(town)
    assert holders(arrived) == {
        "moved": {routes[AIR]},
        "confirmed": {routes[ROADS]},
        "conflict": {routes[SCHOOLS]},
        "chain": {routes[SCHOOLS]},
        "spam": set(),
        "returned": {review},
        "unknown": {review},
        "expired": {routes[AIR]},
    }
    assert [record.revision for _, record in arrived if record.id == "confirmed"] == [0]
    assert {topic for topic, record in arrived if record.id == "moved"} == {routes[ROADS], routes[AIR]}
    for _, record in arrived:
        assert bytes(record.message) == (b"{}" if record.withdrawn else sent[record.id])
    forwarded = [each for each in read_topics(town.bootstrap, [routes[AIR]]) if b'"moved"' in each.value()]
    assert {(each.key(), *each.headers()) for each in forwarded} == {(b"key-moved", ("trace", b"t"))}

    statuses = [json.loads(each.value()) for each in read_topics(town.bootstrap, [town.stream.status_topic])]
    outcomes = {each["id"]: each["outcome"] for each in statuses if each["revision"]}
    assert (outcomes["moved"], outcomes["spam"], outcomes["returned"]) == ("routed", "closed", "review")
    (letter,) = read_topics(town.bootstrap, [town.stream.dead_topic])
    assert dict(letter.headers())["paidan-cause"] == b"bad_correction"
    paidan(town, "replay")
    wait_for(lambda: worker.metric("paidan_dead_letters_total", cause="bad_correction"), "it to die again")
    assert "SECRET" not in "".join(each.output for each in town.workers)


def test_a_conflict_is_settled_even_when_compaction_has_hidden_it(town):
    town.create()
    topic = town.stream.corrections_topic
    set_topic(town, topic, {"segment.ms": 100, "min.cleanable.dirty.ratio": 0.01})
    worker = town.start_worker()
    first = one_routed_message(town)
    send_corrections(town, [correct(first, "li", AIR)])
    town.wait_until_corrected()
    assert worker.stop() == 0
    send_corrections(town, [correct(first, "wang", SCHOOLS)])

    def compacted():
        town.send([("filler", None)], topic=topic)  # only a segment that has been closed is compacted
        return sum(each.key() == first.id.encode() for each in read_topics(town.bootstrap, [topic])) == 1

    wait_for(compacted, "compaction")
    town.start_worker()
    town.wait_until_corrected()
    assert holders(arrivals(town)) == {first.id: {town.stream.routes[SCHOOLS]}}


def test_corrections_in_transactions_reach_only_the_old_holder_and_the_new(town):
    town.create(partitions=2)
    town.start_worker(options=["--processes", "2"])
    first, routes = one_routed_message(town), town.stream.routes
    producer = town.producer({"transactional.id": town.prefix})
    producer.init_transactions()
    moved = correct(first, "li", AIR)
    for partition, correction, end in [
        (0, correct(first, "wang", closed="spam"), producer.abort_transaction),
        (0, moved, producer.commit_transaction),
        (1, correct(moved, "li", SCHOOLS), producer.commit_transaction),
    ]:
        producer.begin_transaction()
        send_corrections(town, [correction], producer=producer, partition=partition)
        end()
        town.wait_until_corrected()
    wait_for(lambda: len(moves(town)) >= 4, "the last transaction")
    assert moves(town) == [
        *[(1, False, routes[AIR]), (1, True, routes[ROADS])],
        *[(2, False, routes[SCHOOLS]), (2, True, routes[AIR])],
    ]
    shares = {each["process"]: each["partitions"] for each in town.workers[0].events("corrections assigned")}
    assert [0, 1] in shares.values() and all(share in ([], [0, 1]) for share in shares.values())


def test_a_topic_that_is_no_longer_routed_to_gets_its_withdrawal_and_a_foreign_one_does_not(town):
    town.create()
    worker = town.start_worker()
    first, retired = one_routed_message(town), town.stream.routes[ROADS]
    send_corrections(town, [correct(replace(first, id="forged", sent_to=town.stream.topic), "li", AIR)])
    town.wait_until_corrected()
    assert len(list(read_topics(town.bootstrap, [town.stream.topic]))) == 1
    assert worker.stop() == 0

    town.settings["routes"][ROADS] = f"{town.prefix}.roads"
    town.create()
    town.start_worker()
    send_corrections(town, [correct(first, "li", AIR)])
    town.wait_until_corrected()
    _, withdrawal = read_topics(town.bootstrap, [retired])
    assert decode_routed(withdrawal.value()).withdrawn


def test_a_winner_written_back_after_its_tombstone_is_erased_again(town):
    town.create()
    first = decided(toy.rows(1)[0] | {"label": ROADS}, sent_to=town.stream.routes[ROADS])
    send_corrections(town, [correct(first, "li", AIR), correct(first, "wang", SCHOOLS)])
    town.send([(first.id, None)], topic=town.stream.corrections_topic)
    town.start_worker()
    wait_for(lambda: len(moves(town)) == 4, "the tie to be settled")
    town.wait_until_corrected()
    *_, last = read_topics(town.bootstrap, [town.stream.corrections_topic])
    assert last.value() is None
    assert holders(arrivals(town)) == {first.id: {town.stream.routes[SCHOOLS]}}


def test_a_correction_that_was_too_large_is_forwarded_when_it_is_replayed(town):
    town.create()
    air = town.stream.routes[AIR]
    set_topic(town, air, {"max.message.bytes": 100})
    town.start_worker()
    first = one_routed_message(town)
    send_corrections(town, [correct(first, "li", AIR)])
    town.wait_until_corrected()
    set_topic(town, air, {"max.message.bytes": 100_000})
    assert "Replayed 1 " in paidan(town, "replay")
    town.wait_until_corrected()
    assert holders(arrivals(town)) == {first.id: {air}}
