"""What the linear member takes as evidence, besides the words that it saw in training."""

import random

import numpy as np
import pytest

from models.classifier import Classifier
from models.members.linear import from_margins
from schemas.errors import PaidanError
from schemas.message import Message
from schemas.register import Department, Register
from tests.support import toy
from training.data.fields import gives_the_answer_away
from training.data.split import Dataset
from training.members.places import fit_places
from training.train import train

ROADS, AIR, SCHOOLS = toy.TOPICS


def trained(folder, rows, **options):
    train([toy.write(folder / "rows.jsonl", rows)], folder / "model", "fast", **options)
    return Classifier.open(folder / "model")


def by_county(count, mark):
    """Messages about roads belong to the county that `mark` notes in the row, and say nothing else of it."""
    rows, draw = toy.rows(count), random.Random(0)
    for row in rows:
        if row["label"] == ROADS:
            row["label"] = draw.choice(["甲县", "乙县"])
            mark(row)
    return rows


def test_two_labels_that_both_pass_for_right_share_the_confidence():
    both, one = from_margins(np.array([[2.0, 1.0, -1.0], [0.5, -0.5, -1.0]]))
    assert both[0] < 0.55 and one[0] > 0.8


def test_a_place_that_no_row_names_leads_to_its_county(tmp_path):
    def name_the_seat(row):
        row["text"] += {"甲县": "，甲城", "乙县": "，乙城"}[row["label"]]

    register = tmp_path / "departments.csv"
    register.write_text("name,places\n甲县,甲城；龙泉\n乙县,乙城；凤鸣\n", encoding="utf-8")
    model = trained(tmp_path, by_county(300, name_the_seat), departments=register)
    asked = ["龙泉的公交班车", "鳳鳴的公交班车", "龙泉的学校教师补课"]
    decided = model.decide([Message(text, text) for text in asked])
    assert [decision.label for decision in decided] == ["甲县", "乙县", SCHOOLS]


def test_places_are_shared_along_a_line_of_parents_and_speak_against_other_places():
    register = Register(
        (
            Department("甲县", places=("甲城",)),
            Department("甲县交通局", "甲县"),
            Department("龙泉镇", "甲县", places=("龙泉",)),
            Department("乙县", places=("a.c",)),
        )
    )
    labels = ["甲县", "甲县交通局", "龙泉镇", "乙县", "市教育局"]
    no_rows = Dataset([], np.zeros(0, np.int64), np.zeros(0, np.int32))
    places = fit_places(register, labels, ("区县",), no_rows, np.zeros((0, 5)))
    asked = [Message("甲城龙泉的路"), Message("abc"), Message("路", extra_fields=(("区县", "A.C"),))]
    named, unnamed, in_a_field = places(np.full((3, 5), 0.2), asked)
    county, bureau, town, other_county, city = named
    assert county == town > bureau > city > other_county
    assert unnamed == pytest.approx(0.2)
    assert in_a_field.argmax() == 3
    in_another_field = Message("路", extra_fields=(("答复单位", "甲城"),))
    assert places(np.full((1, 5), 0.2), [in_another_field]) == pytest.approx(0.2)


def test_a_named_field_is_evidence_and_may_be_missing(tmp_path, caplog):
    rows = by_county(300, lambda row: row.update(区县={"甲县": "430102", "乙县": "430120"}[row["label"]]))
    for row in rows:
        row.setdefault("区县", random.Random(row["id"]).choice(["430102", "430120"]))
    model = trained(tmp_path, rows, fields=["区县"])
    assert model.extra_fields == ("区县",) and not model.manifest.required_fields
    asked = [Message("公交班车", "公交班车", (("区县", code),)) for code in ("430102", "430120")]
    decided = model.decide([*asked, Message("学校教师", "学校教师")])
    assert [decision.label for decision in decided] == ["甲县", "乙县", SCHOOLS]
    assert "gives the label away" not in caplog.text


def test_a_field_that_gives_the_answer_away_is_warned_of(tmp_path, caplog):
    rows = [row | {"答复科室": row["label"] + "科"} for row in toy.rows(100)]
    trained(tmp_path, rows, fields=["答复科室"])
    assert '"答复科室" nearly always gives the label away' in caplog.text


def test_neither_an_id_nor_one_very_common_label_looks_like_a_giveaway():
    assert not gives_the_answer_away([(str(number), "ab"[number % 2]) for number in range(100)])
    assert not gives_the_answer_away([("xy"[number % 2], "ab"[number < 3]) for number in range(100)])


def test_a_field_that_no_row_has_or_no_member_reads_is_refused(tmp_path):
    with pytest.raises(PaidanError, match='No row has a value under "区县"'):
        trained(tmp_path, toy.rows(60), fields=["区县"])
    with pytest.raises(PaidanError, match="Only a linear member reads --field"):
        train([tmp_path / "rows.jsonl"], tmp_path / "model", "bert", fields=["区县"])


def test_naive_bayes_learns_the_task(train_toy):
    model = Classifier.open(train_toy({"kind": "linear", "method": "bayes"}))
    assert toy.accuracy(model, toy.rows(200, seed=1)) > 0.98
