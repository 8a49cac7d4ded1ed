from datetime import date

import pytest

from tests.support import toy
from training.reading import read_whole
from training.reading.dates import days_of

FORMS = [
    *[
        "2024-07-05",
        "2024-07-05T23:30:00+08:00",
        "2024/7/5 9:05",
        "2024.7.5",
        "2024年7月5日12时",
        "'2024-07-05",
    ],
    *["２０２４／０７／０５", "2024 年 7 月 5 日", "20240705", "20240705093000", "20240705.0"],
    *["113/07/05", "民國113年7月5日", "1130705", "45478", "45478.4", "1720170000", "1720170000000"],
    *["7/5/2024 下午 3:00", "7/5/24", "05-Jul-24", "July 5, 2024 3:00 PM", "Fri Jul 05 09:30:00 CST 2024"],
]


@pytest.mark.parametrize("written", FORMS)
def test_a_date_is_read_in_any_usual_form(written):
    assert days_of([written]) == [date(2024, 7, 5)]


def test_the_column_says_whether_the_day_comes_first():
    assert days_of(["05/07/2024", "25/07/2024"])[0] == date(2024, 7, 5)
    assert days_of(["05/07/2024", "05/25/2024"])[0] == date(2024, 5, 7)


def test_a_month_alone_is_its_first_day():
    assert days_of(["2024年7月", "2024-07"]) == [date(2024, 7, 1)] * 2


@pytest.mark.parametrize(
    "written",
    ["", "无", "12:30", "July", "maybe", "2024-13-45", "0000-00-00", "1900-01-01", "13800138000", "7"],
)
def test_anything_else_is_no_date(written):
    assert days_of([written]) == [None]


def test_a_message_gets_the_iso_date_and_its_record_keeps_the_written_one(tmp_path):
    (row,) = read_whole(toy.write(tmp_path / "a.jsonl", [{"text": "路灯坏了", "date": 1720170000}]))
    assert row.message.field("date") == "2024-07-05"
    assert b"1720170000" in row.raw
