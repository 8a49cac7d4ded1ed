import pytest

from models.classifier import Classifier
from models.text.masking import mask
from schemas.message import Message


@pytest.mark.parametrize(
    "number",
    [
        "13800000000",
        "138 0000 0000",
        "138-0000-0000",
        "１３８００００００００",
        "86 13800000000",
        "0731-80000000",
        "0731) 8000 0000",
        "80000000",
        "401.555.0100",
        "11010119900101000X",
        "110101 19900101 0000",
        "6222 0000 0000 0000 000",
        "2019-03-15 13800000000",
    ],
)
def test_a_number_is_hidden_however_it_is_typed(number):
    assert mask(f"请联系{number}，谢谢") == "请联系[number]，谢谢"


@pytest.mark.parametrize("address", ["li.ming+1@example.com.cn", "10000000@example.com", "ａ＠example．com"])
def test_an_address_is_hidden(address):
    assert mask(f"邮箱{address}谢谢") == "邮箱[email]谢谢"


@pytest.mark.parametrize(
    "text",
    ["2019-03-15 10:30停电", "2018-2019学年", "2019.3.15", "欠薪1200000元", "12345.67", "打了12345", "@市长"],
)
def test_dates_sums_and_hotlines_stay(text):
    assert mask(text) == text


def test_a_model_decides_the_same_whatever_the_number(toy_cascade):
    classifier = Classifier.open(toy_cascade, "cpu")
    first, second = classifier.decide(
        [Message(f"你好{number}") for number in ("13800000000", "0731-8111 1111")]
    )
    assert first == second
