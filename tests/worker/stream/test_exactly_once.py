"""One holder for each message: through a crash, a change of name, and an input topic that changes."""

import asyncio
import json
import signal

import pytest
from aiokafka import TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions

from schemas.corrections import correct
from scripts.deployment import wait_for
from tests.support.faulty import FAULTY
from tests.support.learning import arrivals, holders, send_corrections
from tests.support.traffic import contents, route_all, routed, traffic
from worker.kafka.clients import deadline
from worker.kafka.errors import Interrupted
from worker.kafka.publisher import Outgoing
from worker.kafka.transactions import Transactions
from worker.stream.handover import take_over


def done(answers):
    for answer in answers.values():
        answer.result()


def change_routes(city):
    routes = city.settings["routes"]
    city.settings["routes"] = dict(zip(routes, reversed(routes.values()), strict=True))
    city.save()


@pytest.mark.parametrize("transactions", [True, False])
def test_a_crash_before_the_commit_and_a_new_route_make_two_holders_only_without_transactions(
    city, transactions
):
    city.table["kafka"] |= {"transactions": transactions, "session_seconds": 4, "transaction_seconds": 4}
    city.settings["status"] = True
    city.create()
    city.send((sent := traffic(30)).items())
    crashing = city.start_worker(FAULTY, HOLD_COMMIT="/nowhere")
    crashing.wait_for_event("holding")
    crashing.stop(signal.SIGKILL)
    change_routes(city)
    route_all(city)

    found, statuses = city.audit(sent), contents(city, city.stream.status_topic)
    assert not found.lost
    if transactions:
        assert not found.faults and not found.duplicates and len(statuses) == len(sent)
    else:
        assert found.scattered and found.duplicates


def freeze_in_a_transaction(city, **hold):
    """What was sent, and a worker stopped where `hold` says. Its transaction outlasts its session."""
    city.table["kafka"] |= {"session_seconds": 4, "transaction_seconds": 120}
    city.create()
    city.send((sent := traffic(30)).items())
    frozen = city.start_worker(FAULTY, **hold)
    frozen.wait_for_event("holding")
    frozen.send_signal(signal.SIGSTOP)
    return sent, frozen


def test_a_worker_that_wakes_with_its_records_published_cannot_commit_them(city, tmp_path):
    """Its transaction is still open, so only the loss of its partitions can stop it."""
    sent, frozen = freeze_in_a_transaction(city, HOLD_OFFSETS=str(tmp_path / "gate"))
    city.start_worker()
    city.wait_until_drained()
    (tmp_path / "gate").touch()
    frozen.send_signal(signal.SIGCONT)
    assert "UnknownMemberId" in frozen.wait_for_event("starting again from the last commit")["reason"]
    found = city.audit(sent)
    assert not found.faults and not found.duplicates


def test_once_its_offsets_are_refused_every_step_of_a_transaction_gives_that_reason(city):
    city.create()
    kafka, topic = city.config.kafka, city.stream.topic

    async def go_on_regardless():
        async with Transactions(kafka, city.prefix) as transaction:
            await transaction.begin()
            for step in (
                lambda: transaction.add_offsets({TopicPartition(topic, 0): (1, "")}, city.prefix, (1, "out")),
                lambda: transaction.publish([Outgoing(topic, None, b"{}")]),
                transaction.commit,
                transaction.begin,
            ):
                with pytest.raises(Interrupted, match=r"UnknownMemberId|IllegalGeneration"):
                    async with deadline(kafka, "going on"):
                        await step()

    asyncio.run(go_on_regardless())


def test_a_new_owner_waits_for_a_transaction_that_has_already_sent_its_offsets(city, tmp_path):
    sent, frozen = freeze_in_a_transaction(city, HOLD_COMMIT=str(tmp_path / "gate"))
    other = city.start_worker(PAIDAN_MONITOR__STALL_SECONDS="2", PAIDAN_MONITOR__INTERVAL_SECONDS="0.2")
    other.wait_for_event("assigned")
    wait_for(lambda: other.metric("paidan_lag") or not city.lag(), "the new owner to see the backlog")
    wait_for(lambda: other.get("/healthz")[0] == 503 or not city.lag(), "the new owner to be held up")
    (tmp_path / "gate").touch()
    frozen.send_signal(signal.SIGCONT)
    city.wait_until_drained()
    found = city.audit(sent)
    assert not found.faults and not found.duplicates


def test_an_open_transaction_on_the_input_hides_no_backlog(city, paidan):
    city.table["monitor"] |= {"interval_seconds": 0.2, "stall_seconds": 3}
    city.create()
    portal = city.producer({"transactional.id": city.prefix, "transaction.timeout.ms": 600_000})
    portal.init_transactions(60)
    portal.begin_transaction()
    city.send(traffic(1, "open").items(), producer=portal)
    city.send(traffic(50).items())
    worker = city.start_worker()
    wait_for(lambda: worker.metric("paidan_lag") == 51, "the lag to show")
    status = json.loads(paidan("status", "--json"))["messages"]
    assert status["lag"] == 51 and status["oldest_waiting_seconds"] > 0
    wait_for(lambda: worker.get("/healthz") == (503, "no progress: messages\n"), "ill health")
    portal.commit_transaction(60)
    wait_for(lambda: worker.get("/healthz")[0] == 200, "health")


def test_tail_counts_records_and_not_markers(city, paidan):
    city.create()
    portal = city.producer({"transactional.id": city.prefix})
    portal.init_transactions(60)
    for number in range(12):
        portal.begin_transaction()
        city.send([(None, b"%d" % number)], producer=portal)
        (portal.commit_transaction if number < 6 else portal.abort_transaction)(60)
    said = paidan("tail", "--topic", city.stream.topic, "--last", 3, "--no-follow", "--json")
    assert [json.loads(line)["value"] for line in said.splitlines()] == [3, 4, 5]


def test_a_stream_that_goes_live_starts_where_its_shadow_stopped(city):
    city.settings["shadow"] = True
    city.create()
    city.send(traffic(20, "old").items())
    route_all(city)
    city.settings["shadow"] = False
    city.create()
    city.send((sent := traffic(20)).items())
    route_all(city)
    assert not city.audit(sent).faults


def test_a_live_stream_that_has_lost_its_commits_does_not_take_over_from_its_shadow(city):
    city.create()
    asyncio.run(take_over(city.config))
    admin = AdminClient(city.client)
    done(admin.delete_consumer_groups([city.config.group("messages")]))
    city.settings["shadow"] = True
    city.create()
    city.send(traffic(20).items())
    route_all(city)
    city.settings["shadow"] = False
    city.save()
    asyncio.run(take_over(city.config))
    assert city.lag() == 20


def test_a_renamed_stream_repeats_neither_messages_nor_corrections(city, paidan):
    city.create()
    city.send((sent := traffic(20)).items())
    worker = city.start_worker()
    city.wait_until_drained()
    send_corrections(city, [correct(arrivals(city)[0][1], "li", closed="spam")])
    city.wait_until_corrected()
    before = len(arrivals(city))

    old = city.path.read_text()
    city.path.write_text(old.replace("streams.messages", "streams.hotline"))
    assert f"{city.prefix}.messages is still dispatching" in paidan("worker", code=1)
    assert worker.stop() == 0
    city.send(traffic(20, "later").items())
    renamed = city.start_worker()
    wait_for(lambda: renamed.metric("paidan_messages_total") >= len(sent), "the later messages")
    renamed.wait_for_event("corrections assigned")
    assert renamed.stop() == 0
    assert len(arrivals(city)) == before + 20 and not contents(city, city.stream.dead_topic)
    assert len(renamed.events("going on from an earlier group")) == 2

    city.path.write_text(old)
    assert f"{city.prefix}.hotline has got further" in paidan("worker", code=1)
    said = paidan("worker", code=1, PAIDAN_KAFKA__GROUP=f"other-{city.prefix}")
    assert f"Say where other-{city.prefix}.messages is to start" in said


def test_new_partitions_are_read(city):
    city.create()
    worker = city.start_worker()
    worker.wait_for_event("assigned")
    admin = AdminClient(city.client)
    done(admin.create_partitions([NewPartitions(city.stream.topic, 3)]))
    wait_for(lambda: worker.events("assigned")[-1]["partitions"] == [0, 1, 2], "the new partitions")
    city.send((sent := traffic(60)).items())
    city.wait_until_drained()
    assert not city.audit(sent).faults


def test_an_input_that_is_made_again_is_read_whole_and_gives_no_id_twice(city, paidan):
    def nameless(count, prefix):
        return [(None, json.dumps({"text": f"{prefix} 路灯不亮 {n}"}).encode()) for n in range(count)]

    def remake(records):
        admin = AdminClient(city.client)
        done(admin.delete_topics([city.stream.topic]))
        wait_for(lambda: city.stream.topic not in admin.list_topics(timeout=30).topics, "the deletion")
        city.create()
        city.send(records)

    def wait_for_routed(count):
        wait_for(lambda: len(routed(city)) >= count, "the new topic's messages")

    city.create()
    city.send(nameless(100, "first"))
    worker = city.start_worker(FAULTY)
    city.wait_until_drained()
    commits = {"stream": "messages.corrections", "stage": "commit"}  # the first notes the input's id
    wait_for(lambda: worker.metric("paidan_stage_seconds_count", **commits), "a commit of corrections")
    worker.send_signal(signal.SIGSTOP)
    remake([*nameless(300, "second"), *nameless(1, "POISON")])
    worker.send_signal(signal.SIGCONT)
    wait_for_routed(400)
    city.wait_until_drained()
    assert worker.stop() == 0

    (letter,) = contents(city, city.stream.dead_topic)
    assert "Replayed 1 " in paidan("replay")
    city.start_worker().wait_for_event("corrections assigned")
    wait_for_routed(401)
    remake(nameless(50, "third"))
    wait_for_routed(451)

    found = {each["id"]: each["message"]["text"] for _, each in routed(city)}
    assert len(found) == len(set(found.values())) == len(routed(city)) == 451
    assert found[f"{city.stream.topic}:0:7"] == "first 路灯不亮 7"
    assert "POISON" in found[dict(letter.headers())["paidan-id"].decode()]

    # A correction must bring its own message, and not what a later topic holds at that offset.
    for text in ("first 路灯不亮 7", "second 路灯不亮 7"):
        earlier = next(each for _, each in arrivals(city) if found[each.id] == text)
        label = next(label for label in city.stream.routes if label != earlier.label)
        send_corrections(city, [correct(earlier, "li", label)])
        city.wait_until_corrected()
        held = [each for _, each in routed(city, city.stream.routes[label]) if each["id"] == earlier.id]
        assert [each["message"]["text"] for each in held] == [text]
        assert holders(arrivals(city))[earlier.id] == {city.stream.routes[label]}
