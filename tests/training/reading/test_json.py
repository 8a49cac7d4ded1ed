import gzip
import json
import re
from itertools import product

import pytest

from schemas.errors import PaidanError
from schemas.inputs import MAX_INPUT_BYTES
from schemas.layout import Layout
from schemas.message import Message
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
        ("a.jsonl", LINES.encode("gb18030")),
        ("a.jsonl", LINES.encode("utf-16")),
        ("a.txt", LINES.encode()),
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
        ("a.json", b'[{"text": "x"}, ', "starts as a JSON array"),
        ("a.jsonl", LINES.encode() + b"{oops", "line 3: .*not valid JSON"),
        ("a.jsonl", b'\n{"text": "x", "label": " "}', "line 2: 'label' is blank"),
        ("a.jsonl", b'{"text": "x"}', "--label-column NAME. The columns are: 'text'"),
        ("a.jsonl", b'{"text": "x", "label": ["a", "b"]}', "line 1: 'label' is a list of several labels"),
        ("a.jsonl", b'{"text": "x", "label": {"a": 1}}', "line 1: 'label' is blank, or holds no label"),
        ("a.jsonl", b'{"text": " ", "label": "a"}', 'line 1: "text" and "title"'),
        ("a.jsonl", b'{"title": "x", "said": "y", "label": "a"}', "--text-column.*'title', 'said', 'label'"),
        ("a.jsonl", b'{"id": 4.301e+18, "text": "x", "label": "a"}', "line 1: .*rounded 'id'"),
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


def test_a_file_with_the_standard_names_passes_through_byte_for_byte(tmp_path):
    line = b'{ "text":"a\\r\\nb",  "content": "other", "n": 1.50, "date": "2023/7/1" }'
    (tmp_path / "a.jsonl").write_bytes(line)
    (row,) = read_rows(tmp_path / "a.jsonl")
    assert (row.raw, row.message) == (line, Message("a\nb", "", (("date", "2023/7/1"),)))


@pytest.mark.parametrize("as_array", [False, True])
def test_chinese_keys_become_the_standard_ones_and_others_pass_through(as_array, tmp_path):
    rows = [
        {"留言编号": 4301002019000000001, "留言详情": "路灯不亮", "一级标签": "城建", "区": {"名": "东区"}},
        {"留言编号": None, "留言主题": "停水", "留言详情": None, "一级标签": 7.0},
    ]
    text = json.dumps(rows, indent=2) if as_array else "\n".join(map(json.dumps, rows))
    (tmp_path / "a.json").write_text(text)
    first, second = read_rows(tmp_path / "a.json")
    assert json.loads(first.raw) == {
        "id": 4301002019000000001,
        "text": "路灯不亮",
        "一级标签": "城建",
        "区": {"名": "东区"},
    }
    assert b"\n" not in first.raw
    assert (first.id, first.label) == ("4301002019000000001", "城建")
    assert (second.id, second.message, second.label) == ("a.json:2", Message("", "停水"), "7")


def test_a_named_key_takes_the_place_of_the_standard_one(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "reply", "said": "one", "more": "two"}')
    (row,) = read_rows(tmp_path / "a.jsonl", layout=Layout({"text": ("said+more",)}))
    assert json.loads(row.raw) == {"text": "one\ntwo", "text (2)": "reply"}


def test_one_damaged_byte_costs_one_row(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(LINES.encode() + b'{"text": "\xe8\xb7"}\n' + LINES.encode())
    bad = []
    assert len(list(read_rows(tmp_path / "a.jsonl", bad.append))) == 4
    assert re.search("line 3: .*not UTF-8.*--encoding", str(*bad))


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_untidy_text_is_not_taken_for_another_encoding(encoding, tmp_path):
    untidy = ["😊😊", "℃ µm ㎡", "é", "？？！！", "“”…", "崟燚龘", "①②"]
    for first, second in product(untidy, repeat=2):
        text = first + second if encoding == "utf-8" else f"门口的路灯坏了三天\x1b[0m{first}{second}"
        (tmp_path / "a.txt").write_text(f"text\n{text}", encoding=encoding)
        assert next(read_rows(tmp_path / "a.txt")).message.text == text


def test_a_list_of_one_label_is_that_label(tmp_path):
    lists = [["水务"], [7], ["水务", " 水务"], [], [None], ["水务", "电力"]]
    (tmp_path / "a.jsonl").write_text("\n".join(json.dumps({"text": "x", "labels": each}) for each in lists))
    rows = list(read_rows(tmp_path / "a.jsonl"))
    assert [row.label for row in rows] == ["水务", "7", "水务", None, None, None]
    assert [row.line for row in rows if row.has_several_labels] == [6]


@pytest.mark.parametrize(
    ("written", "date"),
    [("2019/3/5 12:00:00", "2019-03-05 12:00:00"), (1551758400, "1551758400"), (None, ""), ({"a": 1}, "")],
)
def test_a_time_is_read_as_the_date_and_its_record_stays_as_it_is(written, date, tmp_path):
    line = json.dumps({"text": "x", "created_at": written, "ward": "east"}).encode()
    (tmp_path / "a.jsonl").write_bytes(line)
    (row,) = read_rows(tmp_path / "a.jsonl")
    assert row.raw == line
    assert row.message.field("date") == row.message_with(["ward"]).field("date") == date
    assert row.message_with(["ward"]).field("ward") == "east"
