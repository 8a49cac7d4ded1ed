"""Collecting, on real Redis."""

import time
from types import SimpleNamespace

import pytest

from schemas.config.sidecar import Drift
from schemas.message import Candidate
from schemas.records import encode
from tests.support import toy
from tests.support.learning import AIR, ROADS, decided, everything_in_redis, with_redis
from tests.support.toy_papers import news
from worker.sidecar.collecting import Collector, first_decisions
from worker.state.audits import AuditSample
from worker.state.overview import Period, overview, shifts
from worker.state.pool import Pool
from worker.state.redis import DAY

NOW = time.time()


def collect(town, records, at=NOW, **settings):
    town.table["learning"] |= settings
    town.save()
    values = [each if isinstance(each, bytes) else encode(each) for each in records]
    arrivals = first_decisions([SimpleNamespace(timestamp=at * 1000, value=value) for value in values])
    with_redis(town, lambda *args: Collector(*args).collect(arrivals))


def pooled(town, store=Pool):
    return {row.id: row for row in with_redis(town, lambda *args: store(*args).rows())}


def test_only_a_models_first_decision_counts(town):
    kinds = {
        "sure": {},
        "doubted": {"review": True, "confidence": 0.5},
        "barely": {"confidence": 0.8},
        "ruled": {"decided_by": "rule"},
        "copy": {"copy": True},
        "forwarded": {"revision": 1, "decided_by": "person"},
        "news": {"stream": "news"},
    }
    records = [decided(row, id=id, **kinds[id]) for row, id in zip(toy.rows(7), kinds, strict=True)]
    collect(town, [b"\xff", b"{}", b"", *records])
    found = {id: (row.origin, row.label) for id, row in pooled(town).items()}
    assert found == {"sure": ("prediction", records[0].label)} | dict.fromkeys(
        ["doubted", "barely"], ("unsure", None)
    )
    assert pooled(town, AuditSample).keys() == {"sure", "doubted", "barely", "ruled"}


def test_a_parent_is_taught_only_by_messages_that_are_its_own(town):
    rows = toy.rows(3)
    firsts = {"own": (None, 0.95), "with its units": (None, 0.5), "a unit's": ("道路科", 0.95)}
    records = [
        decided(row, id=id, candidates=(Candidate(unit or row["label"], confidence),))
        for row, (id, (unit, confidence)) in zip(rows, firsts.items(), strict=True)
    ]
    collect(town, records)
    assert [pooled(town)[id].label for id in firsts] == [rows[0]["label"], None, None]


def test_repeats_and_floods_count_once(town):
    rows = toy.rows(50)
    long = max(rows, key=lambda row: len(row["text"]))
    flood = [long | {"id": f"flood-{n}", "text": f"{long['text']}{n}号"} for n in range(40)]
    collect(town, map(decided, rows + rows))
    collect(town, map(decided, flood))
    assert pooled(town).keys() == {row["id"] for row in rows}


def test_a_label_is_capped_and_sheds_its_oldest_with_all_that_belonged_to_them(town):
    def rows(seed, label, count):
        return [decided(row | {"label": label}) for row in toy.rows(count, seed)]

    town.table["console"] = {"rising_days": 0}
    collect(town, rows(1, ROADS, 300) + rows(2, AIR, 3), NOW - 60, max_per_label=5, audits_per_day=0)
    collect(town, rows(3, ROADS, 300))
    assert sorted(id.split("-")[0] for id in pooled(town)) == [*"222", *"33333"]
    assert "'1-" not in everything_in_redis(town)


def test_rows_expire(town):
    old, new, ancient = map(decided, toy.rows(3))
    collect(town, [old], NOW - 8 * DAY, retention_days=10)
    collect(town, [new])
    collect(town, [ancient], NOW - 11 * DAY)
    for store in (Pool, AuditSample):
        assert pooled(town, store).keys() == {old.id, new.id}
        with_redis(town, lambda *args, store=store: store(*args).expire(NOW + 4 * DAY))
        assert pooled(town, store).keys() == {new.id}


def test_of_the_extra_fields_only_those_that_a_version_reads_are_stored(town, toy_paper):
    before, after = news(2)
    collect(town, [decided(before | {"stage": 2})])
    town.table["streams"]["messages"]["model"] = str(toy_paper("stacktext"))
    collect(town, [decided(after | {"stage": 2})])
    found = {id: row.message.extra_fields for id, row in pooled(town).items()}
    assert found == {before["id"]: (), after["id"]: (("date", after["date"]), ("pages", "8"))}


def test_no_personal_number_or_address_is_stored_from_any_field(town, toy_paper):
    town.table["streams"]["messages"]["model"] = str(toy_paper("stacktext"))
    secrets = ["13912345678", "430102199001011234", "6222021234567890123", "li@example.com", "13800001111"]
    row = toy.rows(1)[0] | {
        "id": secrets[0],
        "title": f"身份证{secrets[1]}",
        "contact": {"phone": secrets[4]},
    }
    row |= {"date": secrets[4], "pages": 0.3333333}  # this version reads them
    collect(town, [decided(row | {"text": f"卡号{secrets[2]}，邮箱{secrets[3]}"}, summary=secrets[4])])
    stored = everything_in_redis(town)
    assert "[number]" in stored and "0.3333333" in stored
    assert [secret for secret in secrets if secret in stored] == []


def test_the_audit_sample_is_bounded_and_even_across_the_day(town):
    records = [decided(row, review=n % 2 == 0) for n, row in enumerate(toy.rows(1000))]
    for start in range(0, 1000, 250):
        collect(town, records[start : start + 250], audits_per_day=60, max_per_label=0, max_unsure=0)
    numbers = [int(id.split("-")[1]) for id in pooled(town, AuditSample)]
    assert len(numbers) == 60
    assert 20 <= sum(n < 500 for n in numbers) <= 40
    assert 20 <= sum(n % 2 for n in numbers) <= 40


def test_drift_compares_the_last_day_with_the_week_before(town):
    collect(town, map(decided, toy.rows(300)), NOW - 3 * DAY)
    collect(town, map(decided, toy.rows(300, seed=1)))
    assert with_redis(town, lambda *args: overview(*args, NOW)).drifted == []
    collect(town, [decided(row | {"label": AIR}, review=True) for row in toy.rows(300, seed=2)])
    assert with_redis(town, lambda *args: overview(*args, NOW)).drifted == ["label_shares", "review_share"]


@pytest.mark.parametrize(
    ("recent", "drifted"),
    [
        (Period({"a": 500}, 100, 40), ["correction_rate"]),
        (Period({"a": 500}, 0, 0), []),
        (Period({"b": 9}, 9, 9), []),
    ],
)
def test_only_a_rise_on_enough_messages_is_drift(recent, drifted):
    found = shifts(recent, Period({"a": 1000}, 200, 10), Drift())
    assert [name for name, shift in found.items() if shift.drifted] == drifted
