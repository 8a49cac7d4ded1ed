import gzip
import shutil

import pytest

from models.classifier import Classifier
from models.store.folder import ModelFolder
from models.store.rows import RowStore
from schemas.config import parse_config
from schemas.errors import PaidanError
from schemas.stored import RunReport
from tests.support import toy
from tests.support.learning import AIR, HEALTH, ROADS, SCHOOLS, health_rows, stored
from training.data.duplicates import digest
from training.retrain import retrain
from training.train import train
from worker.cli.init import config_table
from worker.stream.promotion import route_check

MORE = stored(toy.rows(60, seed=2), "correction")


def run(folder, people=(), pool=(), stream=None, check=None, **sections):
    table = config_table(folder, "localhost", "messages", "in") | {"gate": {"min_rows": 30}} | sections
    table["streams"]["messages"] |= stream or {}
    config = parse_config(table, folder / "paidan.toml")
    report = RunReport(run="r", started=0, by="li")
    return retrain(config, "messages", report, people, pool, check or route_check(folder, config))


def test_it_needs_no_file_and_what_it_keeps_is_masked(tmp_path):
    rows = [row | {"text": row["text"] + "电话13912345678"} for row in toy.rows(900)]
    rows[0]["id"] = "13912345678"
    file = toy.write(tmp_path / "rows.jsonl", rows)
    train([file], tmp_path / "model", "fast")
    file.unlink()
    report = run(tmp_path / "model", MORE, gate={"min_rows": 20, "dispatch_loss": 1})
    assert (report.outcome, report.rows) == ("promoted", {"file": 900, "correction": 60})
    kept = [gzip.decompress(path.read_bytes()) for path in (tmp_path / "model" / "rows").iterdir()]
    assert [(b"[number]" in each, b"13912345678" in each) for each in kept] == [(True, False)] * 2
    assert str(ModelFolder(tmp_path / "model").history().moves[-1].by) == "the gate, for li"


def test_rows_that_were_stored_without_a_field_never_reach_a_recipe_that_reads_it(
    folder, toy_paper, tmp_path
):
    with pytest.raises(PaidanError, match="reads pages, which the stored rows lack"):
        run(folder, learning={"recipe": "stacktext"})
    report = run(shutil.copytree(toy_paper("stacktext"), tmp_path / "news"), MORE)
    assert (report.outcome, report.rows) == ("unchanged", {"file": 400})
    assert list(map(str, report.notes)) == ["60 rows are left out, since they lack one of: pages."]


def test_nothing_new_trains_nothing(folder):
    assert run(folder).outcome == "unchanged"
    assert len(ModelFolder(folder).versions()) == 1


def test_a_rolled_back_version_does_not_return_by_itself_and_its_predictions_are_dropped(folder):
    bad = run(folder, MORE).version
    first = ModelFolder(folder).rollback("li")
    report = run(folder, MORE, stored(toy.rows(50, seed=3), "prediction", model=bad))
    assert (report.outcome, report.version, ModelFolder(folder).current()) == ("manual", bad, first)


def test_audits_judge_and_no_version_learns_from_those_that_do(folder):
    audits = stored(toy.rows(200, seed=4), "audit")
    report = run(folder, audits, stored(toy.rows(200, seed=4), "prediction", id="other"))
    shares = ModelFolder(folder).shares(report.version)
    judging = sum(shares[digest(row.message)] == "gate" for row in audits)
    assert judging > 50
    assert report.comparisons[0].rows >= judging + 40
    assert "prediction" not in report.rows


def test_a_new_department_passes_without_the_guesses_of_a_model_that_lacked_it(folder):
    routes = {label: f"dept.{number}" for number, label in enumerate([*toy.TOPICS, HEALTH])}
    guesses = stored(health_rows(200, seed=6), "prediction", label=ROADS, model=ModelFolder(folder).current())
    report = run(folder, stored(health_rows(30, seed=5), "correction"), guesses, {"routes": routes})
    assert report.outcome == "promoted"
    assert toy.accuracy(Classifier.open(folder), health_rows(50, seed=7)) > 0.9


def test_renamed_and_merged_labels_are_learnt_under_the_models_own(folder):
    stream = {"rename": {ROADS: "城管", AIR: "城管"}, "routes": {"城管": "dept.a", SCHOOLS: "dept.b"}}
    rows = [row for row in toy.rows(60, seed=2) if row["label"] != SCHOOLS]
    report = run(folder, stored(rows, "correction", label="城管"), stream=stream)
    learnt = {row.id: row.label for row in RowStore(ModelFolder(folder)).load(report.version)}
    assert report.outcome == "promoted"
    assert all(learnt[row["id"]] == row["label"] for row in rows)


def test_a_good_version_that_cannot_be_routed_waits(folder):
    def unroutable(_):
        raise PaidanError("No route.")

    first, report = ModelFolder(folder).current(), run(folder, MORE, check=unroutable)
    assert (report.outcome, report.reasons, ModelFolder(folder).current()) == (
        "manual",
        ("No route.",),
        first,
    )


def test_rows_in_a_later_format_ask_for_an_upgrade(folder):
    versions = ModelFolder(folder)
    versions.rows_path(versions.current()).write_bytes(gzip.compress(b'{"format": 99}\n'))
    with pytest.raises(PaidanError, match=r"format 99.*Upgrade"):
        run(folder)
