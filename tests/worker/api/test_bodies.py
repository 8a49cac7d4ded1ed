import json
from codecs import BOM_UTF8

import pytest

from schemas.config.stream import Stream
from worker.api.bodies import read_body
from worker.api.refusals import Refusal

GOOD = '{"text": "停水"}'.encode()


def read(body, unwrapped=False, **stream):
    return read_body(body, Stream(topic="in", model="m", max_bytes=1000, **stream), unwrapped, max_messages=3)


def refusal(body, **stream):
    with pytest.raises(Refusal) as raised:
        read(body, **stream)
    problem = raised.value.problem
    return raised.value.status, problem.cause, problem.index, problem.row


def canal(*rows, kind="INSERT"):
    return json.dumps({"type": kind, "data": rows}).encode()


def test_each_element_keeps_its_bytes():
    elements = [rb'{ "text":"a\ufffd", "fee": 1.50}', rb'{ "text":"a\ud83d", "fee": 1.50}', GOOD]
    asked = read(BOM_UTF8 + b" [\n" + b" ,\t".join(elements) + b"]\n")
    assert [input.raw for input in asked.inputs] == elements


def test_an_array_is_answered_with_an_array_however_short():
    assert [read(body).wants_array for body in (GOOD, b"[%s]" % GOOD, b"[]")] == [False, True, True]


@pytest.mark.parametrize(
    ("record", "status", "cause"),
    [
        (b"{}", 422, "no_text"),
        (b"null", 422, "not_object"),
        (b'{"text": 1}', 422, "wrong_type"),
        (b'{"text": "a", "__deleted": true}', 422, "delete"),
        ('{"text": "路灯"}'.encode("gbk"), 400, "not_utf8"),
        (b'{"text": "%s"}' % (b"a" * 1000), 413, "too_large"),
        (b'{"text": "a", "b": %s}' % (b"[" * 70 + b"]" * 70), 422, "too_deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_has_its_dead_letters_cause_and_in_an_array_its_index(record, status, cause):
    assert refusal(record) == (status, cause, None, None)
    assert refusal(b"[%s,%s,{}]" % (GOOD, record)) == (status, cause, 1, None)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not_json"),
        (b"[%s" % GOOD, "not_json"),
        (b"[] []", "not_json"),
        (b"[\xff]", "not_utf8"),
        (b"[" * 100_000, "too_deep"),
        (b"[1,1,1,1]", "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_of_the_whole_body_has_no_index(body, cause):
    assert refusal(body)[1:] == (cause, None, None)


def test_an_envelope_gives_a_message_for_each_row():
    row = {"text": "a"}
    assert not read(canal(row), envelope="canal").wants_array
    assert read(canal(row, row), envelope="canal").wants_array
    asked = read(b"[%s,%s]" % (canal(row), canal(row, row)), envelope="canal")
    assert asked.places == [(0, None), (1, 0), (1, 1)]
    assert read(GOOD, unwrapped=True, envelope="canal").inputs[0].raw == GOOD
    assert refusal(canal(row, {}), envelope="canal") == (422, "no_text", None, 1)
    assert refusal(canal(row, kind="DELETE"), envelope="canal") == (422, "delete", None, None)
    assert refusal(canal(*[row] * 4), envelope="canal") == (413, "too_large", None, None)
