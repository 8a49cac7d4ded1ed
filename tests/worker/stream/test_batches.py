"""Batch sizes, the guard around the model, shortened dead letters, and the audit itself."""

import asyncio
from contextlib import nullcontext
from string import ascii_uppercase
from types import SimpleNamespace

import pytest

from schemas.config import Worker
from schemas.config.stream import Stream
from schemas.errors import MissingAttribute, PaidanError
from schemas.message import Message
from schemas.records import BadRecord
from tests.support.traffic import record, route_all
from worker.stream.deciding import FIRST_BATCH, next_size
from worker.stream.deliveries import dead_letter, instead_of
from worker.stream.in_flight import Batch, InFlight
from worker.stream.isolation import ErrorRate, FaultIsolator


@pytest.mark.parametrize(("per_second", "settled"), [(0.5, 1), (20, 10), (1000, 500), (30_000, 2048)])
def test_batches_settle_at_half_a_second_of_work(per_second, settled):
    size = FIRST_BATCH
    for _ in range(10):
        size = next_size(size, size, size / per_second, Worker())
    assert size == settled


def test_a_few_quick_messages_do_not_change_the_size():
    assert next_size(100, 3, 0.0001, Worker()) == next_size(100, 1, 0.1, Worker()) == 100


def guarded(fails):
    def decide(messages):
        if fails(messages):
            raise ValueError
        return [message.text for message in messages]

    return FaultIsolator(SimpleNamespace(version="v", warm=lambda: None, decide=decide), ErrorRate(3))


def outcomes(guard, texts):
    return "".join(
        "!" if isinstance(each, BadRecord) else each for each in guard.decide([*map(Message, texts)])
    )


def test_only_the_messages_at_fault_are_given_up():
    guard = guarded(lambda messages: any(message.text.isupper() for message in messages))
    assert outcomes(guard, "AbcDXXXXXXXXe") == "!bc!!!!!!!!!e"


@pytest.mark.parametrize(("answers", "broken"), [(0, True), (1, True), (10, True), (20, False)])
def test_a_model_is_judged_by_its_rate_of_errors(answers, broken):
    guard = guarded(lambda messages: any(message.text.isupper() for message in messages))
    texts = [text for error in ascii_uppercase for text in [error, *"a" * answers]]
    with pytest.raises(PaidanError, match="too many messages") if broken else nullcontext():
        assert outcomes(guard, texts).count("!") == 26


def test_any_number_of_messages_may_lack_an_attribute_without_the_model_being_blamed():
    def lacking(_):
        raise MissingAttribute('no "pages"')

    problems = guarded(lacking).decide([*map(Message, "abcdefg")])
    assert [(problem.cause, str(problem)) for problem in problems] == [("no_attribute", 'no "pages"')] * 7


def test_a_passing_failure_costs_no_message():
    failures = iter([True])
    assert outcomes(guarded(lambda _: next(failures, False)), "a") == "a"
    assert outcomes(guarded(lambda messages: len(messages) > 2), "abcdefg") == "abcdefg"


def test_a_dead_letter_shrinks_until_nothing_is_left_and_then_stops_the_worker():
    stream = Stream(topic="in", model="m")
    origin = SimpleNamespace(
        topic="in", partition=0, offset=5, timestamp=0, key=b"kk", value=b"12345678", headers=[("h", b"1")]
    )
    letter, sizes = dead_letter(stream, origin, BadRecord("not_json", "")), []
    with pytest.raises(PaidanError, match="refuses even an empty dead letter"):
        while letter := instead_of(letter, stream):
            sizes.append((letter.key, letter.value, dict(letter.headers)["paidan-truncated"]))
            assert "h" not in dict(letter.headers)
    assert sizes == [(b"k", b"1234", b"8"), (b"", b"12", b"8"), (b"", b"1", b"8"), (b"", b"", b"8")]


def test_batches_that_wait_go_out_together_and_one_that_failed_holds_back_only_what_follows():
    async def groups():
        in_flight, found = InFlight(), []
        for offset, fails in enumerate([False, False, True, False]):
            deciding = asyncio.Future()
            deciding.set_exception(PaidanError("broken")) if fails else deciding.set_result([])
            in_flight.add(Batch(deciding, offset))
        for _ in range(2):
            found.append([batch.offsets for batch in await in_flight.decided(60)])
            in_flight.remove(len(found[-1]))
        return found

    assert asyncio.run(groups()) == [[0, 1], [2, 3]]


def test_the_audit_notices_each_kind_of_fault(city):
    city.create()
    city.send([record("twice"), record("twice"), record("stranger"), record("both"), record("both", "")])
    route_all(city)
    found = city.audit(["twice", "both", "lost"])
    assert found.faults == {"lost": ["lost"], "strangers": ["stranger"], "scattered": ["both"]}
    assert found.duplicates == 2
