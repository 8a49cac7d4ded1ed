import json
from codecs import BOM_UTF8

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.inputs import MAX_DEPTH, MAX_INPUT_BYTES, FieldNames, decode_input, find_id, with_extra_fields
from schemas.message import Candidate, Decision, Message
from schemas.records import BadRecord, RecordLocation, encode, routed_record

DECISION = Decision("交通", 0.9, False, (Candidate("交通", 0.9),), "fast")
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
any_text = st.text(st.characters() | st.sampled_from('\ud83d\ude00\\u"[{'))
values = st.recursive(
    st.none() | st.booleans() | st.integers() | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text, inner, max_size=3),
    max_leaves=5,
)


def nested(depth):
    return b'{"text": "a", "more": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "not_json"),
        (b'{"text": "a"} {}', "not_json"),
        (b"[1, ", "not_json"),
        (b'{"text": "a", "unread": "\xff"}', "not_utf8"),
        ('{"text": "a"}'.encode("utf-16"), "not_utf8"),
        (b'"a"', "not_object"),
        (b'{"text": "\\u3000\\n"}', "no_text"),
        (b'{"text": 5}', "wrong_type"),
        (b'{"text": "a", "id": true}', "wrong_type"),
        (nested(MAX_DEPTH + 1), "too_deep"),
        (b'{"text":' * (MAX_DEPTH + 1) + b'"a"' + b"}" * (MAX_DEPTH + 1), "too_deep"),
        (b'{"text": "a", "id": "' + b"1" * 1000 + b'"}', "too_large"),
        (b'{"text": "a"}'.ljust(MAX_INPUT_BYTES + 1), "too_large"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_record_names_its_cause(raw, cause):
    with pytest.raises(BadRecord) as caught:
        decode_input(raw)
    assert caught.value.cause == cause


def test_the_limits_themselves_are_allowed():
    for raw in (nested(MAX_DEPTH), b'{"text": "a"}'.ljust(MAX_INPUT_BYTES)):
        assert decode_input(raw).message == Message("a")
    assert decode_input(json.dumps({"text": '"[{' * 100}).encode()).message.text == '"[{' * 100


@pytest.mark.parametrize(
    ("token", "id"),
    [
        ('"a\\u0062"', "ab"),
        ("2027010200000000153", "2027010200000000153"),
        ("7.0", "7.0"),
        ('" "', None),
        ("null", None),
    ],
)
def test_an_id_is_kept_as_written(token, id):
    assert decode_input(f'{{"id": {token} , "title": "a"}}'.encode()).id == id


def test_half_an_emoji_is_read_as_a_replacement_and_passed_on_as_it_came():
    raw = rb'{"text": "\ud83d\ude00 \uD83D \\ud83d \ude00"}'
    found = decode_input(BOM_UTF8 + raw + b"\r\n")
    assert (found.message.text, found.raw) == ("😀 \ufffd \\ud83d \ufffd", raw)


def test_a_stream_can_name_the_fields():
    found = decode_input(
        '{"编号": 1, "主题": "a", "详情": "b", "text": 5}'.encode(), FieldNames("编号", "主题", "详情")
    )
    assert (found.id, found.message) == ("1", Message("b", "a"))


def test_only_the_extra_fields_that_are_named_are_read_and_their_values_are_decoded():
    raw = rb'{"text": "a", "\u533a": "\u4e1c \"A\"", "n": 1e2, "null": null, "blank": " ", "date": 1}'
    message = decode_input(raw).message
    assert message == Message("a")
    found = with_extra_fields(message, raw, ["区", "n", "null", "blank", "absent"])
    assert found.extra_fields == (("区", '东 "A"'), ("n", "1e2"))


def test_a_routed_record_has_the_agreed_form():
    record = routed_record("messages", "7", DECISION, "v1", b'{ "text" : "a" }', RecordLocation("in", 3, 811))
    assert encode(record).decode() == (
        '{"stream":"messages","id":"7","revision":0,"label":"交通","confidence":0.9,"review":false,'
        '"candidates":[{"label":"交通","confidence":0.9}],"decided_by":"fast","model":"v1",'
        '"source":{"topic":"in","partition":3,"offset":811},"message":{ "text" : "a" }}'
    )


@seeded
@given(text=any_text, others=st.dictionaries(any_text.map("x".__add__), values, max_size=3))
def test_any_object_with_text_is_read_and_passed_on_whole(text, others):
    raw = json.dumps({**others, "text": f"字{text}"}).encode()
    found = decode_input(raw)
    assert found.message.text == f"字{text}".encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert json.loads(encode(routed_record("s", "1", DECISION, "v", found.raw)))["message"] == json.loads(raw)


@seeded
@given(
    start=st.integers(0, 70),
    length=st.integers(0, 4),
    patch=st.binary(max_size=3) | st.sampled_from([b'"', b"\\", b"}", b"\n", b","]),
)
def test_a_damaged_record_is_refused_or_still_makes_valid_json(start, length, patch):
    whole = '{"id": 12, "text": "PRIVATE 路灯\\ud83d", "more": [1.5, {"a": "b\\n"}]}'.encode()
    raw = whole[:start] + patch + whole[start + length :]
    try:
        found = decode_input(raw)
    except BadRecord as problem:
        assert "PRIVATE" not in f"{problem} {find_id(raw, 'id')}"
    else:
        assert json.loads(encode(routed_record("s", "1", DECISION, "v", found.raw)))["message"] == json.loads(
            raw
        )
