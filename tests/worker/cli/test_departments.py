"""A register that changes after training: what the commands, the gate and retraining make of it."""

import json
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from models.classifier import Classifier
from models.store.folder import ModelFolder
from models.store.rows import RowStore
from schemas.config import load_config
from schemas.errors import PaidanError
from schemas.stored import RunReport
from tests.support import toy
from tests.support.learning import AIR, ROADS, SCHOOLS, health_rows, stored
from training.retrain import retrain
from worker.cli import app_for
from worker.stream.promotion import route_check

RENAMED, MERGED = f"交通局,,{ROADS},", f"{ROADS},,{AIR},"
MIXED = [{"text": "公交司机，污水废气", "label": AIR}, {"text": "班车站牌的噪音和粉尘", "label": ROADS}]


def register(*rows):
    Path("units.csv").write_text("\n".join(["name,parent,aliases,manual", *rows]), encoding="utf-8")
    return "units.csv"


@pytest.fixture
def paidan(tmp_path, monkeypatch):
    """Runs a command in this process, which saves a second of imports."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        words = list(map(str, arguments))
        done = CliRunner().invoke(app_for(words), words, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    return run


@pytest.fixture
def served(folder, paidan):
    paidan("init", folder)
    with Path("paidan.toml").open("a", encoding="utf-8") as file:
        file.write("[gate]\nmin_rows = 30\ndispatch_loss = 1.0\n")
    return folder


def classified(paidan, folder, rows, *options):
    lines = paidan("classify", folder, toy.write(Path("in.jsonl"), rows), *options).splitlines()
    return [json.loads(line) for line in lines]


def test_the_probabilities_of_merged_units_add_up(served, paidan):
    before = classified(paidan, served, MIXED)
    tried = classified(paidan, served, MIXED, "--why", "--departments", register(MERGED))
    assert classified(paidan, served, MIXED) == before
    paidan("departments", "apply", served, "units.csv")
    assert classified(paidan, served, MIXED, "--why") == tried
    for apart, merged in zip(before, tried, strict=True):
        parts = [each["confidence"] for each in apart["candidates"] if each["label"] in (ROADS, AIR)]
        assert [each["label"] for each in merged["candidates"]] == [ROADS, SCHOOLS]
        assert merged["confidence"] == pytest.approx(sum(parts), abs=2e-4) and merged["phrases"]


def test_a_unit_made_manual_gets_no_dispatch_and_its_rows_judge_nothing(served, paidan):
    rows = toy.rows(30, seed=3)
    assert any(each["label"] == AIR and not each["review"] for each in classified(paidan, served, rows))
    paidan("departments", "apply", served, register(f"{AIR},,,yes"))
    assert all(each["review"] for each in classified(paidan, served, rows) if each["label"] == AIR)
    scored = json.loads(paidan("evaluate", served, "in.jsonl", "--json"))
    assert scored["rows"] == sum(row["label"] != AIR for row in rows)


def test_evaluate_and_classify_go_by_the_register_and_by_a_configs_rename(served, paidan):
    file = toy.write(Path("test.jsonl"), toy.rows(60, seed=3))
    before = json.loads(paidan("evaluate", served, file, "--json"))
    paidan("departments", "apply", served, register(RENAMED))
    with Path("paidan.toml").open("a", encoding="utf-8") as config:
        config.write(f'[streams.messages.rename]\n"{ROADS}" = "交管"\n"{AIR}" = "环保"\n')
    for options, labels in ([], {"交通局", AIR}), (["--config", "paidan.toml"], {"交管", "环保"}):
        scored = json.loads(paidan("evaluate", served, file, "--json", *options))
        assert (scored["accuracy"], set(scored["labels"])) == (before["accuracy"], {*labels, SCHOOLS})
        records = classified(paidan, served, toy.rows(20), *options)
        assert {each["label"] for each in records} == {*labels, SCHOOLS}


def test_a_register_that_could_not_be_routed_is_not_put_in_force(served, paidan):
    merger = register(f"城管局,,{ROADS}；{AIR},")
    with pytest.raises(PaidanError, match="No route for 城管局"):
        paidan("departments", "apply", served, merger)
    with pytest.raises(PaidanError, match="The routes cannot be checked"):
        paidan("departments", "apply", served, merger, "--config", "none.toml")
    assert not ModelFolder(served).register()


def test_init_gives_topics_only_to_the_highest_units(folder, paidan):
    units = register("城管局,,,", f"道路科,城管局,{ROADS},", f"{AIR},道路科,,", "热线办,,,yes")
    paidan("departments", "apply", folder, units, "--skip-routes")
    paidan("init", folder)
    routes = tomllib.loads(Path("paidan.toml").read_text(encoding="utf-8"))["streams"]["messages"]["routes"]
    assert set(routes) == {"城管局", SCHOOLS, "热线办"}


def test_init_does_not_put_the_whole_city_or_a_manual_desks_units_on_one_topic(folder, paidan):
    units = ["市政府,,,", f"{ROADS},市政府,,", "热线办,市政府,,yes", f"{AIR},热线办,,", f"{SCHOOLS},市政府,,"]
    paidan("departments", "apply", folder, register(*units), "--skip-routes")
    paidan("init", folder)
    routes = load_config(Path("paidan.toml")).streams["messages"].routes
    assert set(routes) == {"市政府", "热线办", ROADS, AIR, SCHOOLS}


def test_a_dispatch_to_a_parent_stays_right_when_the_config_renames_either(served, paidan):
    units = register("城管局,,,", f"{ROADS},城管局,,", f"{AIR},城管局,,")
    paidan("departments", "apply", served, units)
    file = toy.write(Path("test.jsonl"), MIXED)
    before = json.loads(paidan("evaluate", served, file, "--json"))
    with Path("paidan.toml").open("a", encoding="utf-8") as config:
        config.write(f'[streams.messages.rename]\n"城管局" = "执法局"\n"{AIR}" = "环保"\n')
    after = json.loads(paidan("evaluate", served, file, "--json", "--config", "paidan.toml"))
    assert after["by_department"]["执法局"] == before["by_department"]["城管局"]
    assert after["parent_accuracy"] == 1


def test_corrections_to_a_parent_that_the_config_renames_teach_that_parent(served, paidan):
    paidan("departments", "apply", served, register("城管局,,,", f"{ROADS},城管局,,"))
    path = Path("paidan.toml")
    text = path.read_text(encoding="utf-8").replace("[gate]", '"执法局" = "dept.city"\n[gate]')
    path.write_text(text + '[streams.messages.rename]\n"城管局" = "执法局"\n', encoding="utf-8")
    config, report = load_config(path), RunReport(run="r", started=0, by="li")
    people = stored(health_rows(60, seed=2), "correction", label="执法局")
    report = retrain(config, "messages", report, people, [], route_check(served, config))
    assert set(ModelFolder(served).manifest(report.version).labels) == {"城管局", ROADS, AIR, SCHOOLS}


def test_a_unit_with_no_rows_can_become_a_parent_without_stopping_retraining(served, paidan):
    def retrained(*units):
        paidan("departments", "apply", served, register(f"{ROADS},,,", *units))
        config, report = load_config(Path("paidan.toml")), RunReport(run="r", started=0, by="li")
        return retrain(config, "messages", report, [], [], route_check(served, config)).outcome

    assert retrained(f"地铁办,{ROADS},,") == "promoted" and "地铁办" in Classifier.open(served).labels
    assert retrained(f"地铁办,{ROADS},,", "票务科,地铁办,,") == "promoted"
    assert "地铁办" not in Classifier.open(served).labels


def test_old_names_still_teach_and_a_merger_is_no_lost_label_and_can_be_taken_back(served, paidan):
    def retrained(*rows):
        config, report = load_config(Path("paidan.toml")), RunReport(run="r", started=0, by="li")
        return retrain(config, "messages", report, *rows, route_check(served, config))

    first = ModelFolder(served).manifest()
    paidan("departments", "apply", served, register(f"{ROADS},,{AIR}；旧名,", "热线办,,,yes"))
    people = stored(toy.rows(3, seed=2), "correction", label="旧名")
    people += stored(toy.rows(40, seed=4), "correction", label="热线办")
    pool = stored(
        [row for row in toy.rows(30, seed=5) if row["label"] == AIR], "prediction", model=first.version
    )
    report = retrained(people, pool)
    assert (report.outcome, report.rows["prediction"], report.notes) == ("promoted", len(pool), ())
    merged = ModelFolder(served).manifest()
    gained = merged.label_rows[ROADS] - first.label_rows[ROADS] - first.label_rows[AIR]
    assert (set(merged.labels), gained) == ({ROADS, SCHOOLS}, 3 + len(pool))
    assert AIR in {row.label for row in RowStore(ModelFolder(served)).load(merged.version)}

    paidan("departments", "apply", served, register(f"{ROADS},,旧名,", "热线办,,,yes"))
    assert set(ModelFolder(served).manifest(retrained([], []).version).labels) == {ROADS, AIR, SCHOOLS}


def test_a_register_given_to_train_waits_for_promotion_and_outlasts_a_rollback(served, paidan):
    file = toy.write(Path("rows.jsonl"), toy.rows(200))
    paidan(
        "train", file, "--out", served, "--recipe", "fast", "--no-gate", "--departments", register(RENAMED)
    )
    assert ROADS in Classifier.open(served).labels
    paidan("model", "promote", served, ModelFolder(served).versions()[-1].version)
    paidan("model", "rollback", served)
    assert set(Classifier.open(served).labels) == {"交通局", AIR, SCHOOLS}


def test_a_draft_trains_and_never_replaces_a_register(paidan):
    names = {ROADS: ["市交通局", "市交通运输局"], AIR: ["市环保局"], SCHOOLS: ["市教育局"]}
    rows = [row | {"label": names[row["label"]][-(n % 2)]} for n, row in enumerate(toy.rows(120))]
    file = toy.write(Path("rows.jsonl"), rows)
    assert "4 labels make 3 units" in paidan("departments", "draft", file, "--out", "units.xlsx")
    assert "3 labels" in paidan(
        "train", file, "--departments", "units.xlsx", "--out", "m", "--recipe", "fast"
    )
    with pytest.raises(PaidanError, match="exists, and may hold a person's corrections"):
        paidan("departments", "draft", file, "--out", "units.xlsx")
