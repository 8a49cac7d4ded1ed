"""The rules for corrections, played out against a model of the topic, its compaction and the departments."""

import random

import pytest
from msgspec.structs import astuple, replace

from schemas.config.stream import Stream
from schemas.corrections import correct, decode_correction
from schemas.records import BadRecord, encode
from schemas.routes import Routes
from tests.support.learning import decided, holders
from worker.stream.corrections.forwarding import claim_of, forward
from worker.stream.corrections.resolving import Place, resolve

STREAM = Stream(topic="in", model="m", routes={label: f"dept.{label}" for label in "abcd"})
REVIEW = STREAM.review_topic
IN_A = decided({"id": "1", "text": "words", "label": "a"}, sent_to="dept.a")
IN_REVIEW = replace(IN_A, review=True, sent_to=REVIEW)


def read(record):
    return decode_correction(b"1", encode(record), "messages", STREAM)


class World:
    def __init__(self, first):
        self.arrived, self.log, self.written = [(first.sent_to, first)], {}, 0
        self.waiting, self.entry, self.stream, self.crashed = [], None, STREAM, False

    def send(self, record, partition=0):
        place = Place(partition, self.written, self.written)
        self.log[place] = record
        self.waiting.append(place)
        self.written += 1

    def compact(self):
        last = {place.partition: place for place in self.log}
        self.log = {place: record for place, record in self.log.items() if place in last.values()}
        self.waiting = [place for place in self.waiting if place in self.log]

    def work(self, crash=False):
        """One batch. A crash leaves its deliveries behind, as it can without transactions."""
        batch, entry = self.waiting, self.entry
        self.waiting = list(batch) if crash else []
        for place in batch:
            record = self.log[place]
            claim = claim_of(read(record), bytes(record.message), place, Routes(self.stream))
            action, entry, withdraw_from = astuple(resolve(claim, entry))
            if action == "forward":
                sent = forward(record, bytes(record.message), claim.goes_to, withdraw_from, Routes(STREAM))
                assert crash or self.crashed or set(withdraw_from) <= holders(self.arrived)["1"]
                self.arrived += sent
            elif action == "restate":
                self.send(replace(record, revision=record.revision + 1, restated=True), place.partition)
            elif action == "repeat_winner" and entry.place in self.log:
                self.send(self.log[entry.place], place.partition)
        self.crashed |= crash
        if not crash:
            self.entry = entry

    def settle(self):
        for _ in range(9):
            self.work()
        assert not self.waiting
        return holders(self.arrived)["1"]


def after(first, *corrections):
    world = World(first)
    for record in corrections:
        world.send(record)
        world.settle()
    return [(topic, record.revision, record.withdrawn) for topic, record in world.arrived[1:]]


def test_a_change_reaches_the_new_department_and_the_old_one_only():
    assert after(IN_A, correct(IN_A, "li", "b")) == [("dept.b", 1, False), ("dept.a", 1, True)]


def test_confirmations_dispatch_nothing():
    assert after(IN_A, correct(IN_A, "li"), correct(IN_A, "wang")) == []


@pytest.mark.parametrize("still_says_review", [False, True])
def test_agreeing_with_a_doubted_guess_sends_the_message_on_its_way(still_says_review):
    settled = correct(IN_REVIEW, "li", review=still_says_review)
    assert after(IN_REVIEW, settled) == [("dept.a", 1, False), (REVIEW, 1, True)]


@pytest.mark.parametrize("change", [{"review": True}, {"label": "no such department"}])
def test_it_can_go_back_to_review(change):
    assert after(IN_A, correct(IN_A, "li", **change)) == [(REVIEW, 1, False), ("dept.a", 1, True)]


def test_closing_withdraws_it_and_a_later_revision_reopens_it():
    closed = correct(IN_A, "li", closed="spam")
    assert after(IN_A, closed) == [("dept.a", 1, True)]
    assert ("dept.a", 2, False) in after(IN_A, closed, correct(closed, "wang"))


def test_of_two_at_one_revision_the_later_wins_and_a_stale_repeat_changes_nothing():
    world = World(IN_A)
    for record in (correct(IN_A, "li", "b"), correct(IN_A, "wang", "c"), correct(IN_A, "li", "b")):
        world.send(record)
        world.settle()
    world.compact()
    assert world.settle() == {"dept.c"}
    assert [record.label for record in world.log.values()] == ["c"]


def test_agreeing_twice_does_not_hide_a_conflict_that_compaction_removed():
    world = World(IN_REVIEW)
    world.send(correct(IN_REVIEW, "li", "c"))
    world.settle()
    world.send(correct(IN_REVIEW, "wang", "a"))
    world.compact()
    world.send(correct(IN_REVIEW, "zhao", "a"))
    assert world.settle() == {"dept.a"}


def test_each_move_is_withdrawn_from_the_last_holder_alone():
    first = correct(IN_A, "li", "b")
    second = correct(first, "li", "c")  # made from the correction, so its sent_to still names dept.a
    assert after(IN_A, first, second, second, correct(first, "wang", "d"))[2:] == [
        *[("dept.c", 2, False), ("dept.b", 2, True)],
        *[("dept.d", 3, False), ("dept.c", 3, True)],
    ]


def test_the_holder_is_remembered_when_its_route_has_changed():
    world = World(IN_A)
    world.send(correct(IN_A, "li", "b"))
    world.settle()
    world.stream = Stream(topic="in", model="m", routes=STREAM.routes | {"b": "dept.new"})
    world.send(correct(IN_A, "wang", "c"))
    assert world.settle() == {"dept.c"}


def test_a_second_holder_is_relieved_once_it_shows_itself():
    world, twin = World(IN_A), replace(IN_A, sent_to="dept.d")
    world.arrived.append(("dept.d", twin))
    world.send(correct(IN_A, "li", "b"))
    world.send(correct(twin, "wang", "c"))
    assert world.settle() == {"dept.c"}


@pytest.mark.parametrize("fault", ["compaction", "crash"])
def test_whatever_is_repeated_or_in_conflict_one_topic_holds_the_message(fault):
    compacting = fault == "compaction"
    for seed in range(1500):
        draw = random.Random(seed)
        world, sent = World(draw.choice([IN_A, IN_REVIEW])), []
        partitions = draw.choice([1, 1, 2])
        for _ in range(draw.randint(1, 10)):
            step = draw.random()
            if step < 0.45:
                seen = draw.choice([record for _, record in world.arrived if not record.withdrawn])
                sent.append(correct(seen, draw.choice("xyz"), draw.choice("abc"), review=draw.random() < 0.1))
                world.send(sent[-1], draw.randrange(partitions))
            elif step < 0.55 and sent:
                world.send(draw.choice(sent), draw.randrange(partitions))
            elif step < 0.9:
                world.work(crash=not compacting and draw.random() < 0.3)
            elif compacting:
                world.compact()
        held = world.settle()
        assert len(held) == 1, seed
        if sent and not compacting:
            said = read(world.log[max(world.log, key=lambda at: (world.log[at].revision, at.offset))])
            assert held == {REVIEW if said.to_review else f"dept.{said.record.label}"}, seed


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"revision": 0}, "raised by one"),
        ({"by": " "}, "who made it"),
        ({"id": "2"}, "its key"),
        ({"stream": "news"}, "must be messages"),
        ({"copy": True}, "from a copy"),
        ({"closed": "my secret"}, r"wrong value at `\$.closed`"),
        ({"message": {}}, "must be the original"),
    ],
)
def test_a_bad_correction_says_what_is_wrong(change, complaint):
    with pytest.raises(BadRecord, match=complaint):
        read(replace(correct(IN_A, "li", "b"), **change))
