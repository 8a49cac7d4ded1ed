"""What `train` and `evaluate` say about the target accuracy."""

import json

import pytest

from models.store.folder import ModelFolder
from tests.support import toy
from training.evaluation.promise import Dispatches
from training.train import train
from worker.cli.trained import print_trained


@pytest.fixture
def said(train_toy, capsys):
    def run(rows):
        print_trained(manifest := ModelFolder(train_toy({"kind": "linear"}, rows)).manifest())
        return capsys.readouterr().out, manifest

    return run


def test_train_names_tiny_labels_as_the_cause_with_counts_that_agree(said):
    rows = [row | {"label": f"{row['label']}{n % 30}"} for n, row in enumerate(toy.rows(200))]
    text, manifest = said(rows)
    held_out, labels = manifest.metrics["calibration"].rows, len(manifest.labels)
    assert f"95.0% accuracy on {held_out} held-out rows" in text
    assert f"{labels} of the {labels} labels have fewer than 10" in text
    assert f"hold {held_out} of the {held_out} rows" in text and "--departments" in text
    assert "A lower --target-accuracy would not help." in text


def test_train_says_when_rows_are_too_few(said):
    rows = [row for row in toy.rows(45) if row["label"] != "教育文体"]
    assert "too few to show it" in said(rows)[0]


def test_train_says_what_a_lower_target_would_dispatch_and_it_does(said, train_toy):
    rows = toy.rows(600, noise=0.35)
    text, _ = said(rows)
    lower = ModelFolder(train_toy({"kind": "linear"}, rows, target_accuracy=0.7)).manifest()
    assert "wrong too often" in text and f"{lower.metrics['calibration'].auto_share:.1%} at 0.7" in text


@pytest.mark.parametrize(
    ("right", "wrong", "verdict"),
    [(95, 5, "met"), (93, 7, "within_chance"), (930, 70, "missed"), (0, 0, "nothing_dispatched")],
)
def test_a_verdict_allows_for_chance(right, wrong, verdict):
    assert Dispatches.of([True] * right + [False] * wrong, 0.95).verdict == verdict


def test_evaluate_finds_the_month_and_the_department_that_missed(train_toy, tmp_path, paidan):
    folder = train_toy({"kind": "linear"}, toy.rows(300))
    june = [row | {"date": "30/06/2024"} for row in toy.rows(100, seed=1)]
    july = [row | {"date": "01/07/2024"} for row in toy.rows(100, seed=2)]
    july = [row | {"label": row["label"].replace("教育文体", "环境保护")} for row in july]
    file = toy.write(tmp_path / "later.jsonl", june + july)

    found = json.loads(paidan("evaluate", folder, file, "--json"))
    verdicts = {name: each["verdict"] for name, each in (found["by_month"] | found["by_department"]).items()}
    assert found["verdict"] == "missed"
    assert verdicts == {
        **dict.fromkeys(["2024-06", "交通运输", "环境保护"], "met"),
        **dict.fromkeys(["2024-07", "教育文体"], "missed"),
    }

    text = paidan("evaluate", folder, file)
    assert "The target of 95.0% is clearly missed" in text
    assert [line.split()[0] for line in text.splitlines() if "clearly under" in line] == [
        "教育文体",
        "2024-07",
    ]


def test_a_dispatch_to_the_parent_is_right_and_reported_apart(tmp_path, paidan):
    def units(rows):
        """Nothing tells the two transport units apart."""
        names = [row["label"].replace("交通运输", ["公交处", "客运处"][n % 2]) for n, row in enumerate(rows)]
        return [row | {"label": name} for row, name in zip(rows, names, strict=True)]

    register = tmp_path / "units.csv"
    register.write_text("name,parent,manual\n交通局,,\n公交处,交通局,\n客运处,交通局,\n热线,,yes\n", "utf-8")
    train(
        [toy.write(tmp_path / "a.jsonl", units(toy.rows(600)))], tmp_path / "m", "fast", departments=register
    )
    rows = [*units(toy.rows(200, seed=1)), {"text": "你好", "label": "热线"}]

    found = json.loads(paidan("evaluate", "m", toy.write(tmp_path / "b.jsonl", rows), "--json"))
    assert (found["rows"], found["manual_rows"]) == (200, 1)
    assert found["accuracy"] < 0.9 < found["auto_share"] and found["verdict"] == "met"
    assert found["parent_share"] == found["by_department"]["交通局"]["dispatched"] / 200 > 0.2
    assert found["parent_accuracy"] == found["top3_top_level"] == 1
