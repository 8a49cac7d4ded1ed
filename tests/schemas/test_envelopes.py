import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.config.envelope import PRESETS
from schemas.config.stream import Stream
from schemas.envelopes import BadInput, decode_record
from schemas.inputs import MAX_DEPTH, Input, with_extra_fields
from schemas.message import Message

A, B = {"id": "a", "text": "路灯不亮"}, {"id": "b", "text": "停水"}
SCHEMA = {"type": "struct", "fields": [{"field": "id", "type": "string"}]}
REGISTRY = b"\0\0\0\0{"  # schema 123, whose last byte is a brace


def decode(value, **stream):
    raw = value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
    return decode_record(raw, Stream(topic="in", model="m", **stream))


def fates(value, **stream):
    """For each row its id, its dead letter's cause, or why it was skipped."""
    return [
        row.id if isinstance(row, Input) else row.problem.cause if isinstance(row, BadInput) else row
        for row in decode(value, **stream)
    ]


def change(op, before=None, after=None):
    return {"before": before, "after": after, "source": {"table": "message"}, "op": op}


def canal(kind, data, **more):
    return {"id": 7, "data": data, "isDdl": False, "old": None, "type": kind, **more}


def with_schema(payload):
    return {"schema": SCHEMA, "payload": payload}


@pytest.mark.parametrize("wrap", [dict, with_schema])
@pytest.mark.parametrize(
    ("value", "fate"),
    [
        (change("c", after=A), "a"),
        (change("r", after=A), "a"),
        (change("u", before=B, after=A), "a"),
        (change("c", after=json.dumps(A)), "a"),
        (change("d", before=A), "delete"),
        (change("d", before={"id": "a"}), "delete"),
        ({"source": {}, "op": "t"}, "delete"),
        ({"op": "m", "message": {}}, "no_message"),
        (change("u", before=A), "no_text"),
        (A | {"__deleted": "false"}, "a"),
        (A | {"__deleted": "true"}, "delete"),
    ],
)
def test_debezium(wrap, value, fate):
    assert fates(wrap(value), envelope="debezium") == [fate]


@pytest.mark.parametrize(
    ("envelope", "value", "expected"),
    [
        ("debezium", None, ["tombstone"]),
        ("debezium", b"null", ["tombstone"]),
        ("debezium", with_schema(None), ["no_message"]),
        ("connect", with_schema(A), ["a"]),
        ("connect", A, ["a"]),
        ("connect", with_schema(A | {"__deleted": True}), ["delete"]),
        ("canal", canal("INSERT", [A, {"id": "c"}, 5, B]), ["a", "no_text", "not_object", "b"]),
        ("canal", canal("UPDATE", [A], old=[B]), ["a"]),
        ("canal", canal("DELETE", [A, B]), ["delete", "delete"]),
        ("canal", canal("ALTER", None, isDdl=True), ["no_message"]),
        ("canal", {"type": "QUERY", "data": None}, ["no_message"]),
        ("canal", A, ["bad_envelope"]),
        ("canal", [A], ["bad_envelope"]),
        ("canal", b'{"data": [', ["not_json"]),
        ("canal", b'{"data": ' + b"[" * MAX_DEPTH + b"]" * MAX_DEPTH + b"}", ["too_deep"]),
        ({"preset": "canal", "max_rows": 2}, canal("INSERT", [A, B]), ["a", "b"]),
        ({"preset": "canal", "max_rows": 1}, canal("INSERT", [A, B]), ["too_large"]),
        ({"preset": "canal", "skipped": "type != 'INSERT'"}, canal("UPDATE", [A]), ["no_message"]),
        ({"rows": "@"}, [A, B], ["a", "b"]),
        ({"rows": "数据.列表2[?id != 'a']"}, {"数据": {"列表2": [A, B]}}, ["b"]),
        ({"deleted": "状态 == '已 删除'"}, A | {"状态": "已 删除"}, ["delete"]),
        ({"deleted": "gone"}, A | {"gone": "false"}, ["bad_envelope"]),
    ],
)
def test_each_row_is_routed_refused_or_skipped(envelope, value, expected):
    assert fates(value, envelope=envelope) == expected


@pytest.mark.parametrize("mark", ["true", True, "TRUE"])
def test_a_flattened_delete_is_skipped_under_default_settings(mark):
    assert fates(A | {"__deleted": mark}) == ["delete"]
    assert fates({"id": 1, "text": None, "__deleted": mark}) == ["delete"]
    assert fates(with_schema(A | {"__deleted": mark}), fields={"text": "payload.text"}) == ["delete"]


@pytest.mark.parametrize(
    ("value", "cause", "setting"),
    [
        (with_schema(A), "no_text", 'envelope = "connect"'),
        (with_schema(change("c", after=A)), "no_text", 'envelope = "debezium"'),
        (change("d", before=A), "no_text", 'envelope = "debezium"'),
        (None, "tombstone", 'envelope = "debezium"'),
        (canal("INSERT", [A]), "no_text", 'envelope = "canal"'),
        ([A, B], "not_object", 'envelope = {rows = "@"}'),
        ({"data": A}, "no_text", "fields = {text ="),
    ],
)
def test_an_unexpected_envelope_names_the_setting_and_lends_no_id(value, cause, setting):
    (bad,) = decode(value)
    assert (bad.id, bad.problem.cause) == (None, cause) and setting in str(bad.problem)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("data.content", {"data": {"content": "停水"}}),
        ("data.content", {"data.content": "停水", "data": {"content": "other"}}),
        ("数据.内容", {"数据": {"内容": "停水"}}),
        ("a.b.c[1].d.e", {"a.b": {"c": [0, {"d.e": "停水"}]}}),
        ('内容 "必填"', {'内容 "必填"': "停水"}),
    ],
)
def test_a_field_is_found_by_its_very_name_or_else_by_its_path(name, value):
    value |= {"meta": {"no": 2**70, "区": "东区"}}
    (row,) = decode(value, fields={"id": "meta.no", "text": name})
    message = with_extra_fields(row.message, row.raw, ["meta.区"])
    assert (row.id, message) == (str(2**70), Message("停水", "", (("meta.区", "东区"),)))
    assert row.raw == json.dumps(value).encode()


def test_a_nested_field_is_checked_like_any_other():
    fields = {"id": "data.id", "text": "data.text"}
    (bad,) = decode({"data": {"id": "a", "text": 5}}, fields=fields)
    assert (bad.id, bad.problem.cause) == ("a", "wrong_type")
    assert fates({"data": "停水"}, fields=fields) == ["no_text"]
    assert decode(rb'{"data": {"text": "a\ud83d"}}', fields=fields)[0].message.text == "a\ufffd"


def test_a_row_is_passed_on_byte_for_byte_and_one_that_is_built_keeps_its_digits():
    row = rb'{ "id":20270102000000001531234,"text": "\u505c\ud83d", "fee": 0.10000000000000000010, "n": 1e2}'
    record = b'{"table": "t", "data": [{"text": "a"},\n ' + row + b" ]}"
    _, found = decode(record, envelope="canal")
    assert (found.id, found.raw) == ("20270102000000001531234", row)
    (built,) = decode(record, envelope={"rows": "merge(data[1], {table: table})"})
    assert built.id == found.id
    assert b"0.10000000000000000010" in built.raw and b'"table":"t"' in built.raw


def test_json_is_read_behind_schema_registrys_five_bytes():
    raw = json.dumps(A).encode()
    assert decode(REGISTRY + raw)[0].raw == raw
    assert fates(REGISTRY + json.dumps(change("c", after=A)).encode(), envelope="debezium") == ["a"]
    assert decode(REGISTRY + b'{"id": "blank"}')[0].id == "blank"


@pytest.mark.parametrize("envelope", [None, "canal"])
@pytest.mark.parametrize(
    ("raw", "cause", "named"),
    [
        (REGISTRY + b"\x02a\x08stop", "not_json", {"Avro"}),
        (REGISTRY + b"{\x90\x01stop", "not_utf8", {"Avro"}),
        (b"Obj\x01\x04\x16avro.schema\xac\x01", "not_utf8", {"Avro"}),
        (json.dumps(A, ensure_ascii=False).encode("gbk"), "not_utf8", {"GBK"}),
        (REGISTRY + json.dumps(A, ensure_ascii=False).encode("gbk"), "not_utf8", {"GBK"}),
        ('{"text": "café détruit"}'.encode("latin-1"), "not_utf8", set()),
        ('{"text": "路灯不亮已经三天'.encode()[:-2], "not_utf8", set()),
        ('{"text": "stop"}'.encode("utf-16-be"), "not_json", set()),
    ],
)
def test_avro_and_gbk_are_named_and_nothing_else_is_taken_for_them(envelope, raw, cause, named):
    (bad,) = decode(raw, envelope=envelope)
    assert (bad.problem.cause, bad.raw) == (cause, raw)
    assert {name for name in ("Avro", "GBK") if name in str(bad.problem)} == named


KEYS = st.sampled_from(
    ["schema", "payload", "after", "before", "op", "data", "type", "isDdl", "id", "text", "__deleted"]
)
RECORDS = st.recursive(
    st.sampled_from([None, True, 0, 1.5, "", "d", "DELETE", "PRIVATE", "\ud83d"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(record=RECORDS, envelope=st.sampled_from([None, *PRESETS, {"rows": "sort_by(data, &id)"}]))
def test_any_record_is_accounted_for_and_no_detail_quotes_it(record, envelope):
    raw = json.dumps(record).encode()
    rows = decode(raw, envelope=envelope)
    assert rows
    for row in rows:
        assert not isinstance(row, BadInput) or "PRIVATE" not in str(row.problem)
        assert not isinstance(row, Input) or row.raw in raw


@pytest.mark.parametrize(
    ("kind", "data", "setup"),
    [
        ("DELETE", [A], {"fields": {"id": "data[0].id", "text": "data[0].text"}}),
        ("delete", A, {"fields": {"id": "data.id", "text": "data.text"}}),
        ("delete", A, {"envelope": "canal"}),
    ],
)
def test_canals_and_maxwells_deletes_are_known_however_their_rows_are_reached(kind, data, setup):
    assert fates(canal(kind, data, table="message"), **setup) == ["delete"]
    assert fates(canal("insert", data, table="message"), **setup) == ["a"]


def test_a_portals_own_type_of_message_is_no_delete():
    assert fates({"id": "a", "type": "delete", "data": A}, fields={"text": "data.text"}) == ["a"]
