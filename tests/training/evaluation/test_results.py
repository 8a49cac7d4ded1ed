"""What `classify` writes."""

import csv
import signal

import openpyxl
import pytest

from schemas.errors import PaidanError
from schemas.message import Candidate, Decision
from schemas.records import encode, routed_record
from training.evaluation.results import write_results
from training.reading import read_rows

DECISION = Decision("水务", 0.9, False, (Candidate("水务", 0.9), Candidate("=电力", 0.1)), "fast")
TEXTS = [
    '=HYPERLINK("http://example.invalid")',
    "+1",
    "-1+2",
    "@SUM(A1)",
    " \t=1",
    "<r><t>&</r>",
    'a\n"b", c',
]
ID = 4301002019000000001


def write(path, messages):
    records = [
        routed_record("s", str(m.get("id", n)), DECISION, "v", encode(m)) for n, m in enumerate(messages)
    ]
    write_results([[record] for record in records], path, path.with_name("input.csv"))
    return path


def cells(path):
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    header, *rows = openpyxl.load_workbook(path).active.values
    return [dict(zip(header, (cell or "" for cell in row), strict=True)) for row in rows]


def test_a_workbook_holds_text_as_text_and_confidence_as_a_number(tmp_path):
    path = write(tmp_path / "a.xlsx", [{"id": ID, "text": text, "=1": 13800000000} for text in TEXTS])
    assert [(r["id"], r["text"], r["=1"], r["confidence"]) for r in cells(path)] == [
        (str(ID), text, "13800000000", 0.9) for text in TEXTS
    ]
    assert {cell.data_type for row in openpyxl.load_workbook(path).active for cell in row} == {"s", "n"}


def test_no_csv_cell_starts_a_formula_or_a_long_number(tmp_path):
    path = write(tmp_path / "a.csv", [{"id": ID, "text": text, "=1": "007"} for text in TEXTS])
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    rows = cells(path)
    assert not [c for row in rows for c in (*row, *row.values()) if c.lstrip().startswith(tuple("=+-@"))]
    assert (rows[0]["id"], rows[0]["'=1"]) == (f"\t{ID}", "\t007")


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_result_reads_back_with_its_true_label_and_never_the_predicted_one(name, tmp_path):
    path = write(tmp_path / name, [{"id": ID, "text": text, "类别": "城建"} for text in TEXTS])
    assert [(r.id, r.message.text, r.label) for r in read_rows(path)] == [(str(ID), t, "城建") for t in TEXTS]
    assert next(read_rows(write(path, [{"text": "停水"}]))).label is None


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("text", ["长" * 40_000, "🙂" * 20_000], ids=["chinese", "emoji"])
def test_late_fields_and_long_texts_lose_nothing(name, text, tmp_path):
    first, last = cells(write(tmp_path / name, [{"text": "短"}, {"text": text, "review": {"a": 1}}]))
    assert (first["text"], first["text (continued)"], first["review (2)"]) == ("短", "", "")
    assert last["text"] + last["text (continued)"] == text
    assert (last["review"], last["review (2)"]) == ("no", '{"a":1}')
    assert len(last["text"].encode("utf-16-le")) <= 2 * 32_767


def test_rows_past_a_sheets_limit_go_on_in_another(tmp_path, monkeypatch):
    monkeypatch.setattr("training.evaluation.spreadsheets.SHEET_ROWS", 2)
    book = openpyxl.load_workbook(write(tmp_path / "a.xlsx", [{"text": "停水"}] * 5))
    assert [[c.value for c in sheet["A"]] for sheet in book] == [
        ["id", "0", "1"],
        ["id", "2", "3"],
        ["id", "4"],
    ]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.jsonl"])
def test_a_run_that_fails_leaves_the_earlier_result_and_nothing_else(name, tmp_path):
    def failing():
        yield [routed_record("s", "1", DECISION, "v", b"{}")]
        raise PaidanError("stopped")

    (tmp_path / name).write_text("earlier")
    with pytest.raises(PaidanError, match="stopped"):
        write_results(failing(), tmp_path / name, tmp_path / "input.csv")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "earlier"}


def test_a_run_that_is_terminated_leaves_nothing(tmp_path):
    def terminated():
        signal.raise_signal(signal.SIGTERM)
        yield []

    with pytest.raises(SystemExit):
        write_results(terminated(), tmp_path / "a.xlsx", tmp_path / "input.csv")
    assert not list(tmp_path.iterdir())
