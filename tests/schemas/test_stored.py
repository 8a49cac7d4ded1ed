import pytest

from schemas.console import AccountList, Action
from schemas.errors import PaidanError
from schemas.records import encode
from schemas.stored import Forgotten, Stored, decode_stored


class Note(Stored, frozen=True, kw_only=True):
    FORMAT = 2
    lines: tuple[str, ...]

    @classmethod
    def upgrade(cls, fields):
        return {"lines": fields["text"].splitlines()}


def test_a_kind_reads_its_older_format_and_writes_its_newest():
    note = decode_stored(b'{"format":1,"text":"a\\nb"}', Note, "a note")
    assert encode(note) == b'{"format":2,"lines":["a","b"]}'
    assert decode_stored(encode(note), Note, "a note") == note


def test_raising_one_kinds_number_leaves_the_others_as_they_were(monkeypatch):
    monkeypatch.setattr(Forgotten, "FORMAT", 9)
    assert Forgotten(frozenset("a")).format == 9
    action = b'{"format":2,"time":1.0,"by":"op","deed":"retrain","stream":"","message":"","detail":""}'
    for kind, raw in [(AccountList, b'{"accounts":[],"format":1}'), (Action, action)]:
        assert encode(decode_stored(raw, kind, "a file")) == raw


def test_a_newer_format_is_refused():
    with pytest.raises(PaidanError, match=r"a note has format 3, and this paidan reads 2\. Upgrade paidan"):
        decode_stored(b'{"format":3}', Note, "a note")


@pytest.mark.parametrize("raw", [b"", b"[]", b"{}", b'{"format":"2"}', b'{"format":2,"lines":7}'])
def test_a_damaged_value_is_named(raw):
    with pytest.raises(PaidanError, match="a note is damaged"):
        decode_stored(raw, Note, "a note")
