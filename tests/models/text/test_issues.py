import pytest

from models.text.clusters import clusters, headline
from models.text.issues import find_issues
from schemas.message import Message
from tests.support import toy
from tests.support.console import complaints
from tests.support.learning import stored

DAY = 86400
DUST, BUSES, FEES = (
    ("青禾湾小区", "搅拌站夜间扬尘"),
    ("石桥铺北路", "末班车提前收班"),
    ("云栖苑", "物业费重复收取"),
)


def unrelated(number):
    return [complaints("", "", 1, seed)[0] | {"id": f"other{seed}"} for seed in range(1000, 1000 + number)]


def found(rows):
    groups = clusters(toy.messages(rows), ["a"] * len(rows))
    return [{rows[index]["id"] for index in group} for group in groups]


def ids(rows):
    return {row["id"] for row in rows}


def test_each_problem_is_one_cluster_and_the_rest_are_in_none():
    dust, buses, pair = complaints(*DUST, 40), complaints(*BUSES, 5, 1), complaints(*FEES, 2, 2)
    assert found([*unrelated(300), *buses, *dust, *pair]) == [ids(dust), ids(buses)]


def test_two_problems_of_one_place_stay_apart():
    dust, fees = complaints(*DUST, 8), complaints(DUST[0], FEES[1], 6, 1)
    assert found([*unrelated(300), *dust, *fees]) == [ids(dust), ids(fees)]


def test_a_flood_is_not_mistaken_for_common_words(monkeypatch):
    monkeypatch.setattr("models.text.clusters._MOST_LINKED", 100)
    flood = complaints(*DUST, 300)
    assert found([*unrelated(300), *flood]) == [ids(flood)]


@pytest.mark.parametrize("texts", [[], ["一"], ["！", "？", "。"], ["你好", "谢谢", "再见", "公交"]])
def test_too_little_to_cluster(texts):
    assert clusters([Message(text) for text in texts], ["a"] * len(texts)) == []


def test_a_title_that_says_nothing_does_not_name_an_issue():
    assert headline(Message("\n 路灯坏了 ", "投诉")) == "投诉 路灯坏了"
    assert headline(Message("路灯坏了", "青禾湾小区的路灯坏了")) == "青禾湾小区的路灯坏了"


def test_growth_is_against_the_traffic_so_a_busy_day_raises_nothing():
    def at(day, rows):
        return stored([row | {"label": None} for row in rows], "recent", time=day * DAY, routed_as="a")

    steady, others = complaints(*BUSES, 16), unrelated(400)
    rows = at(1, [*others[:100], *steady[:4]]) + at(
        6.5, [*others[100:], *steady[4:], *complaints(*DUST, 9, 1)]
    )
    buses, dust = find_issues(rows, 7 * DAY).issues
    assert (buses.recent, round(buses.expected), abs(buses.rise) < 1) == (12, 12, True)
    assert (dust.recent, dust.expected, dust.rise, sum(dust.by_period[-2:])) == (9, 0, 9, 9)
