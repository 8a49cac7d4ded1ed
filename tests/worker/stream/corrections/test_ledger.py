"""The rules for corrections, played out against a model of the topic, its compaction and the departments."""

import random

import pytest
from msgspec.structs import replace

from schemas.config.stream import Stream
from schemas.corrections import correct, decode_correction
from schemas.records import BadRecord, encode
from schemas.routes import Routes
from tests.support.learning import decided, holders
from worker.stream.corrections.forwarding import forward
from worker.stream.corrections.ledger import Entry, resolve

STREAM = Stream(topic="in", model="m", routes={label: f"dept.{label}" for label in "abcd"})
REVIEW = STREAM.review_topic
IN_A = decided({"id": "1", "text": "words", "label": "a"}, sent_to="dept.a")
IN_REVIEW = replace(IN_A, review=True, sent_to=REVIEW)


def read(record):
    return decode_correction(b"1", encode(record), "messages", STREAM)


class World:
    def __init__(self, first):
        self.arrived, self.log, self.written = [(first.sent_to, first)], {}, 0
        self.waiting, self.compacted_below = [], 0

    def send(self, record, partition=0):
        entry = Entry.of(read(record), self.written, partition, self.written)
        self.log[entry] = record
        self.waiting.append(entry)
        self.written += 1

    def compact(self):
        last = {entry.partition: entry for entry in self.log}
        if len(last) < len(self.log):
            self.log = {entry: record for entry, record in self.log.items() if entry in last.values()}
            self.waiting = [entry for entry in self.waiting if entry in self.log]
            self.compacted_below = self.written

    def work(self, crash=False):
        """One batch, which a crash leaves to be read again."""
        batch, known = self.waiting, list(self.log)
        self.waiting = list(batch) if crash else []
        for entry in batch:
            record = self.log[entry]
            resolution = resolve(entry, known, known[0].offset >= self.compacted_below)
            if resolution.action == "forward":
                self.arrived += forward(read(record), bytes(record.message), Routes(STREAM))
            elif resolution.action == "restate":
                self.send(replace(record, revision=record.revision + 1, restated=True), entry.partition)
            elif resolution.action == "repeat_winner":
                self.send(self.log[resolution.winner], entry.partition)

    def settle(self):
        for _ in range(6):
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


@pytest.mark.parametrize("compacting", [False, True])
def test_whatever_is_repeated_or_in_conflict_one_topic_holds_the_message(compacting):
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
                world.work(crash=draw.random() < 0.3)
            elif compacting:
                world.compact()
        held = world.settle()
        assert len(held) == 1, seed
        if sent and not compacting:
            said = read(world.log[max(world.log, key=lambda entry: (entry.revision, entry.offset))])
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
