"""A model folder of format 1 is masked again and made private, and loses nothing."""

import gzip
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import msgspec
import pytest

from models.classifier import Classifier
from models.store.folder import ModelFolder
from models.store.reports import RunReports
from models.store.rows import RowStore
from models.text.masking import mask, masked
from schemas.errors import PaidanError
from schemas.message import Message
from tests.support import toy
from tests.support.released import (
    DETAILS,
    EXPECTED,
    REAL_IDS,
    as_upgraded,
    assert_kept,
    details_in,
    details_in_folder,
    json_lines,
    unpack_model,
)
from training.data.digests import as_format_1_stored, shares_today
from training.data.duplicates import digest
from training.evaluation.evaluate import evaluate, overlap_with_training
from training.retraining.judging import _judging_rows
from training.train import train
from training.upgrading import upgrade_folder

VERSIONS = {name: each["version"] for name, each in EXPECTED["versions"].items()}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """As the release left it."""
    return unpack_model(tmp_path_factory.mktemp("written"))


@pytest.fixture(scope="module")
def upgraded(written, tmp_path_factory):
    folder = ModelFolder(shutil.copytree(written, tmp_path_factory.mktemp("upgraded") / "model"))
    (folder.path / ".training").mkdir()
    (folder.path / ".training" / "scratch").write_text(DETAILS[0], encoding="utf-8")
    (folder.path / "rows" / "lost.jsonl.gz.partial").write_text(DETAILS[0], encoding="utf-8")
    with ThreadPoolExecutor(2) as threads:  # as two sidecars would
        list(threads.map(upgrade_folder, [ModelFolder(folder.path), ModelFolder(folder.path)]))
    return folder


@pytest.fixture
def old(written, tmp_path):
    """With only its first version and its current one, to be quick."""
    others = set(VERSIONS.values()) - {VERSIONS["fast"], VERSIONS["linear"]}
    ignore = shutil.ignore_patterns(*(f"{version}*" for version in others))
    return ModelFolder(shutil.copytree(written, tmp_path / "model", ignore=ignore))


def rows_written(model, version):
    return json_lines(gzip.decompress((model / "rows" / f"{version}.jsonl.gz").read_bytes()))


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def shares_by_id(folder, version):
    shares = shares_today(folder, version)
    return {row.id: shares.get(digest(row.message)) for row in RowStore(folder).load(version)}


def test_no_detail_or_reversible_id_is_left(upgraded, written):
    assert set(details_in_folder(written)) > set(DETAILS)
    assert not details_in_folder(upgraded.path)


def test_versions_do_not_change_and_the_rest_is_private(upgraded, written):
    assert files_of(upgraded.path / "versions") == files_of(written / "versions")
    for path in upgraded.path.rglob("*"):
        name = path.relative_to(upgraded.path)
        if name.parts[0] in ("rows", "reports", "ids.key", "forgotten.json", "forgotten-in.json"):
            assert not path.stat().st_mode & 0o077, name
        elif (written / name).exists():
            assert path.stat().st_mode == (written / name).stat().st_mode, name


def test_every_version_keeps_its_rows_and_each_row_its_share(upgraded, written):
    for name, version in VERSIONS.items():
        rows, then = RowStore(upgraded).load(version), rows_written(written, version)
        assert len(rows) == EXPECTED["versions"][name]["rows"]
        assert_kept(rows, [as_upgraded(row, upgraded.path) for row in then])
        split = upgraded.shares(version)
        shares_then = [split.get(digest(msgspec.convert(row["message"], Message))) for row in then]
        assert list(shares_by_id(upgraded, version).values()) == shares_then


def test_the_gate_keeps_its_rows(upgraded, written):
    def ids(folder):
        rows = _judging_rows(folder, VERSIONS["linear"], VERSIONS["fast"], [])
        return {upgraded.ids.of(row.id) for row in rows}

    assert ids(upgraded) == ids(ModelFolder(written)) > {upgraded.ids.hashed("2027-000161")}


def test_the_reports_keep_their_outcomes_reasons_and_mistakes(upgraded, written):
    store = RunReports(upgraded)
    reports = [store.read(run) for run in store.runs()]
    assert [each.outcome for each in reports] == ["failed", "refused", "manual", "promoted", "unchanged"]
    then = [json.loads(path.read_bytes()) for path in sorted(written.glob("reports/*.json"))]
    assert details_in(json.dumps(then, ensure_ascii=False))
    for comparison in (each for report in then for each in report["comparisons"]):
        for row in comparison["newly_wrong"]:
            row["id"] = upgraded.ids.hashed(REAL_IDS[row["id"]]) if row["id"] in REAL_IDS else row["id"]
            row["opening"] = mask(row["opening"])
    assert_kept(reports, then)


def test_forgotten_ids_stay_forgotten_in_their_stream(upgraded):
    for id in map(upgraded.ids.of, EXPECTED["forgotten"]):
        assert id in upgraded.forgotten.ids() and id in upgraded.forgotten.in_stream("messages")
        assert id not in upgraded.forgotten.in_stream("another")
    assert "2027-000153" not in upgraded.forgotten.ids()


def test_a_second_upgrade_changes_nothing(upgraded):
    before = {path: path.stat().st_ino for path in upgraded.path.rglob("*")}
    upgrade_folder(upgraded)
    assert {path: path.stat().st_ino for path in upgraded.path.rglob("*")} == before


@pytest.mark.parametrize("writes", range(1, 8))
def test_an_upgrade_that_is_cut_short_goes_on(old, monkeypatch, writes):
    before = shares_by_id(old, VERSIONS["linear"])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "fsync", Mock(side_effect=[*[None] * writes, KeyboardInterrupt]))
        upgrade_folder(old)
    upgrade_folder(old)
    assert not details_in_folder(old.path)
    assert shares_by_id(old, VERSIONS["linear"]) == {old.ids.of(id): share for id, share in before.items()}
    assert "2027-000199" in old.forgotten.in_stream("messages")
    assert not old.forgotten.in_stream("another")


def test_without_its_key_a_folder_with_forgotten_ids_is_refused(old, tmp_path):
    upgrade_folder(old)
    old.ids.key_path.unlink()
    with pytest.raises(PaidanError, match=r"ids\.key is missing"):
        train([toy.write(tmp_path / "rows.jsonl", toy.rows(50))], old.path, "fast")
    assert not old.ids.key_path.exists()


def test_the_same_file_again_keeps_its_shares_and_is_known_to_evaluate(old, written, tmp_path):
    """One gate row had a link with a number in it. Masked twice, it has other words than masked once."""
    version, rows = VERSIONS["linear"], rows_written(written, VERSIONS["linear"])
    split = old.shares(version)
    shares = {row["id"]: split[digest(msgspec.convert(row["message"], Message))] for row in rows}
    linked = next(row for row in rows if shares[row["id"]] == "gate" and row["id"] not in REAL_IDS)
    linked["message"]["text"] += " https://example.org/88880000/a.jpg"
    original = msgspec.convert(linked["message"], Message)
    assert digest(masked(as_format_1_stored(original))) != digest(masked(original))
    del split[digest(masked(original))]
    split[digest(as_format_1_stored(original))] = shares[linked["id"]] = "calibration"
    (old.version_path(version) / "split.json").write_text(json.dumps(split))
    old.rows_path(version).unlink()

    def as_sent(row):
        words = {part: row["message"][part].replace("[number]", "13800001234") for part in ("title", "text")}
        return words | {"id": REAL_IDS.get(row["id"], row["id"]), "label": row["label"]}

    rows = [row for row in rows if row["origin"] == "file"]
    forgotten = {"id": "2027-000199", "text": "这一条已经要求删除", "label": rows[0]["label"]}
    file = toy.write(tmp_path / "again.jsonl", [*map(as_sent, rows), forgotten])
    evaluation = evaluate(Classifier.open(old.path, "cpu", version=VERSIONS["fast"]), file)
    learnt = sum(shares[row["id"]] != "gate" for row in rows) - 1  # `fast` keeps the linked row for the gate
    assert overlap_with_training(evaluation, old).rows == learnt

    new = train([file], old.path, "fast").version
    assert overlap_with_training(evaluation, old).rows == learnt
    expected = {old.ids.of(as_sent(row)["id"]): shares[row["id"]] for row in rows}
    assert shares_by_id(old, new) == expected and "2027-000153" in expected
