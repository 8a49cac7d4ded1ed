import gzip

import pytest

from schemas.errors import PaidanError
from schemas.message import Message
from schemas.records import MAX_INPUT_BYTES
from training.reading import read_labelled, read_rows

LINES = """{"id": 1234567890123456789, "text": "路灯\u2028不亮", "label": " 城建 "}
{"title": "停水", "label": 7}
"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES.encode()),
        ("a.jsonl", LINES.replace("\n", "\r\n").encode("utf-8-sig") + b"\r\n \r\n"),
        ("a.jsonl", LINES.rstrip().encode()),
        ("a.jsonl.gz", gzip.compress(LINES.encode())),
    ],
)
def test_files_as_people_save_them_read_alike(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert [(row.id, row.message, row.label) for row in read_rows(tmp_path / name)] == [
        ("1234567890123456789", Message("路灯\u2028不亮"), "城建"),
        (f"{name}:2", Message("", "停水"), "7"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "error"),
    [
        ("a.jsonl", LINES.encode("gb18030"), "line 1: .*not UTF-8"),
        ("a.jsonl", LINES.encode() + b"{oops", "line 3: .*not valid JSON"),
        ("a.jsonl", b'\n{"text": "x"}', 'line 2: "label" is blank'),
        ("a.jsonl", b'{"text": "x", "label": ["a"]}', 'line 1: "label"'),
        ("a.jsonl", b'{"body": "x", "label": "a"}', 'line 1: "text" and "title"'),
        ("a.jsonl", b"\n", "holds no rows"),
        ("a.jsonl.gz", gzip.compress(LINES.encode())[:-9], "cannot be read"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(name, content, error, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(PaidanError, match=error):
        read_labelled([tmp_path / name])


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(PaidanError, match=r"absent\.jsonl cannot be read: No such file"):
        read_labelled([tmp_path / "absent.jsonl"])


def test_an_endless_line_is_reported_once_and_the_next_is_read(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(b"x" * 3 * MAX_INPUT_BYTES + b"\n" + LINES.encode())
    errors = []
    assert [row.line for row in read_rows(tmp_path / "a.jsonl", errors.append)] == [2, 3]
    assert len(errors) == 1
    assert "limit" in str(errors[0])
