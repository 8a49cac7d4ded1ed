"""Corrections and audit labels in Redis, and forgetting."""

import asyncio
import gzip
import json
import time

from models.store.folder import ModelFolder
from models.store.reports import RunReports
from schemas.corrections import correct
from schemas.register import Department, Register
from schemas.stored import Comparison, Mistake, RunReport, Scores
from scripts.audit import read_topics
from tests.support import toy
from tests.support.learning import AIR, ROADS, SCHOOLS, decided, paidan, pool_of, send_corrections, with_redis
from worker.sidecar.collecting import Collector
from worker.sidecar.job import collected
from worker.state.human_labels import HumanLabels


def labels(town):
    return {row.id: row.label for row in asyncio.run(collected(town.config, "messages"))[0]}


def wipe(town):
    async def delete(client, config, name):
        await client.delete(*await client.keys(f"{HumanLabels(client, config, name).prefix}*"))

    with_redis(town, delete)


def collect(town, records):
    with_redis(town, lambda *args: Collector(*args).collect([(time.time(), each) for each in records]))


def test_a_dispatch_under_a_former_name_or_to_the_parent_is_no_mistake(town):
    town.create()
    units = Department("交通局", aliases=(ROADS,)), Department("公交科", parent="交通局")
    ModelFolder(town.stream.model).apply_register(Register(units))
    records = [decided(row | {"label": ROADS}) for row in toy.rows(3)]
    send_corrections(town, map(correct, records, ["li"] * 3, ["交通局", "公交科", AIR]))
    pool = pool_of(town)
    assert (pool["recent"]["corrected"], pool["unknown_labels"]) == (1, {})


def test_the_latest_wins_an_unknown_label_is_reported_and_the_topic_rebuilds_them(town):
    town.create(partitions=2)
    one, two, three = (decided(row | {"label": ROADS}) for row in toy.rows(3))
    moved = correct(one, "li", AIR)
    first = [moved, correct(moved, "li", SCHOOLS), correct(two, "li", AIR), correct(three, "li", "信访")]
    send_corrections(town, first)
    assert labels(town)[two.id] == AIR
    send_corrections(town, [moved, correct(two, "wang", SCHOOLS)])
    town.send([("junk", b"{")], topic=town.stream.corrections_topic)
    for _ in ("as collected", "as rebuilt"):
        assert labels(town) == {one.id: SCHOOLS, two.id: SCHOOLS, three.id: "信访"}
        found = pool_of(town)
        assert (found["corrections"], found["unknown_labels"]) == (3, {"信访": 1})
        assert found["recent"]["corrected"] == 3
        wipe(town)


def test_a_wipe_in_the_middle_of_catching_up_loses_nothing(town, monkeypatch):
    town.create(partitions=3)
    send_corrections(town, [correct(decided(row), "li") for row in toy.rows(30)])
    apply, calls = HumanLabels._apply, []

    async def wiped_once(self, *arguments):
        calls.append(1)
        if len(calls) == 2:
            await self.client.delete(f"{self.prefix}people")
        await apply(self, *arguments)

    monkeypatch.setattr(HumanLabels, "_apply", wiped_once)
    assert len(labels(town)) == pool_of(town)["corrections"] == 30


def test_audits_are_labelled_blind_and_measure_live_accuracy(town, tmp_path):
    town.create()
    rows = toy.rows(10)
    truth = {row["id"]: row["label"] for row in rows}
    wrong = {"label": AIR if rows[0]["label"] != AIR else ROADS, "review": True}
    collect(town, [decided(rows[0], **wrong), *map(decided, rows[1:])])
    sample = [json.loads(line) for line in paidan(town, "audit").splitlines()]
    assert {(*row, row["label"]) for row in sample} == {("id", "title", "text", "label", "")}
    assert asyncio.run(collected(town.config, "messages"))[1] == []  # so that they can judge

    done = [row | {"label": truth[row["id"]]} for row in sample[:8]]
    assert "Recorded 8" in paidan(town, "audit", toy.write(tmp_path / "done.jsonl", done + sample[8:]))
    assert pool_of(town)["audits_waiting"] == 2
    wipe(town)
    found = pool_of(town)
    assert (found["audits"], found["audited_accuracy"], found["audited_auto_accuracy"]) == (8, 7 / 8, 1)


def test_what_a_person_is_labelling_stays_in_the_sample(town, tmp_path):
    town.create()
    collect(town, map(decided, toy.rows(20)))
    done = [json.loads(line) | {"label": AIR} for line in paidan(town, "audit").splitlines()]
    collect(town, map(decided, toy.rows(400, seed=1)))
    assert paidan(town, "audit", toy.write(tmp_path / "done.jsonl", done)) == "Recorded 20 labels.\n"


def test_a_forgotten_message_is_erased_and_does_not_come_back(town, folder):
    town.create(partitions=2)
    row, other = toy.rows(2)  # both are among the model's training rows
    collect(town, [decided(row), decided(other)])
    send_corrections(town, [correct(decided(each), "li") for each in (row, other)])
    assert len(labels(town)) == 2
    scores, mistake = Scores(1, 1), Mistake(row["id"], row["title"], ROADS, AIR)
    compared = Comparison(
        version="v",
        role="current",
        rows=1,
        before=scores,
        after=scores,
        gained=0,
        lost=1,
        newly_wrong=(mistake,),
    )
    reports = RunReports(ModelFolder(folder))
    reports.save(RunReport(run="r", started=0, by="li", outcome="refused", comparisons=(compared,)))

    erased, remains = paidan(town, "forget", row["id"]).split("cannot erase")
    for place in ("training rows", "reports", "the pool", "the audit sample", "people's labels"):
        assert place in erased
    assert town.stream.review_topic in remains
    kept = gzip.decompress(next(folder.glob("rows/*.gz")).read_bytes()).decode()
    assert (row["text"] in kept, other["text"] in kept) == (False, True)
    assert row["title"] not in reports.path("r").read_text(encoding="utf-8")
    in_topic = read_topics(town.bootstrap, [town.stream.corrections_topic])
    last = {each.partition(): each.value() for each in in_topic if each.key() == row["id"].encode()}
    assert last == {0: None, 1: None}

    wipe(town)
    collect(town, [decided(row), decided(other)])
    send_corrections(town, [correct(decided(row), "wang")])
    assert labels(town).keys() == {other["id"]}
    assert sum(pool_of(town)["predictions"].values()) == pool_of(town)["audits_waiting"] == 1
