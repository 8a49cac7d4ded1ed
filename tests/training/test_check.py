import json
import random

import pytest

from schemas.errors import PaidanError
from schemas.register import Department, Register
from tests.support import toy
from training.check import check
from worker.cli.check import print_findings

LONG = "小区门口的公交车总是不按时来，早上等了四十分钟也没有一辆，请尽快增加班次"


def ids(groups):
    return [[row.id for row in group.rows] for group in groups]


def test_planted_mislabels_come_first_and_sound_rows_are_left_alone(tmp_path):
    rows, labels = toy.rows(400), list(toy.TOPICS)
    right = {row["id"]: row["label"] for row in rows[::50]}
    for row in rows[::50]:
        row["label"] = labels[labels.index(row["label"]) - 1]
    found = check([toy.write(tmp_path / "a.jsonl", rows)]).mislabels
    assert {each.row.id: each.likelier for each in found} == right


def test_a_model_that_is_mostly_wrong_accuses_no_row(tmp_path, capsys):
    rows, draw = toy.rows(400), random.Random(0)
    for row in rows:
        row["label"] = draw.choice([row["label"], "甲", "乙"])
    found = check([toy.write(tmp_path / "a.jsonl", rows)])
    assert found.mislabels is None
    print_findings(found, top=1)
    assert f"agrees with only {found.model_accuracy:.0%}" in capsys.readouterr().out


def test_copies_of_a_mislabelled_row_cannot_vouch_for_each_other(tmp_path):
    copies = [
        {"id": "copy", "title": "公交司机班车站牌", "text": LONG + "。" * n, "label": "环境保护"}
        for n in range(5)
    ]
    found = check([toy.write(tmp_path / "a.jsonl", toy.rows(300) + copies)])
    assert [each.row.id for each in found.mislabels] == ["copy"] * 5


def test_duplicates_conflicts_repeated_ids_and_overlap(tmp_path, capsys):
    (tmp_path / "a.csv").write_text(
        f"id,text,label\n1,{LONG},交通\n2,{LONG}谢谢,城建\n3,停水请打13800138000\x1b[2J,水务\n4,停电,\n5,,水务\n",
        encoding="utf-8",
    )
    others = [{"id": 6, "text": "停水 请打13900139000\x1b[2J"}, {"id": 1, "text": "另一件事"}]
    found = check([tmp_path / "a.csv", toy.write(tmp_path / "b.jsonl", others)])
    assert (ids(found.conflicts), ids(found.duplicates)) == ([["1", "2"]], [["3", "6"]])
    assert (found.conflicts[0].identical, found.duplicates[0].identical) == (False, True)
    assert ids(found.repeated_ids) == [["1", "1"]]
    assert [(each.path[-5:], each.rows) for each in found.overlap] == [("a.csv", 1), ("jsonl", 1)]
    assert [each.place[-5:] for each in found.unreadable] == ["row 6", "row 5"]
    assert (found.tiny_labels, found.mislabels) == ({"交通": 1, "城建": 1, "水务": 1}, None)

    print_findings(found, top=1)
    shown = capsys.readouterr().out
    assert "row 2 (交通); " in shown and "row 3 (城建)" in shown and "and 2 more" in shown
    assert "[number]" in shown and "13800138000" not in shown and "\x1b" not in shown


def test_a_misspelling_is_found_and_a_neighbouring_department_is_not(tmp_path):
    names = {"交通运输": "东城区管理局", "环境保护": "西城区管理局", "教育文体": "Education Office"}
    rows = [row | {"label": names[row["label"]]} for row in toy.rows(400)]
    for right, wrong, count in (
        ("东城区管理局", "东城区管理局办", 12),
        ("Education Office", "education-office", 1),
    ):
        for row in [row for row in rows if row["label"] == right][:count]:
            row["label"] = wrong
    found = check([toy.write(tmp_path / "a.jsonl", rows)])
    assert [(each.rarer, each.commoner) for each in found.similar_labels] == [
        ("东城区管理局办", "东城区管理局"),
        ("education-office", "Education Office"),
    ]
    assert not found.mislabels


def test_with_a_register_aliases_are_one_label_and_unlisted_labels_are_named(tmp_path):
    labels = [
        "市住建局",
        "市建设局",
        "市住房和城乡建设局",
        "市住房与城乡建设局",
        "热线办",
        "商南县政府",
        "商州区政府",
    ]
    rows = [
        {"text": "路灯不亮" if n < 2 else chr(0x5000 + n) * 9, "label": label}
        for n, label in enumerate(labels)
    ]
    units = (
        Department(labels[0], aliases=(labels[1],)),
        Department(labels[2]),
        Department("热线办", manual=True),
    )
    found = check([toy.write(tmp_path / "a.jsonl", rows)], register=Register(units))
    assert (found.labels[labels[0]], found.conflicts, "热线办" in found.labels) == (2, [], False)
    assert list(found.unregistered) == [labels[3], *labels[5:]]
    assert [each.rarer for each in found.similar_labels] == [labels[3]]


def test_two_hundred_long_tailed_labels(tmp_path):
    draw = random.Random(0)
    sizes = {f"第{n}分局": max(1, 120 // (n + 1)) for n in range(200)}
    rows = [
        {"text": chr(0x5000 + n) * 2 + "".join(draw.choices(toy.FILLER, k=12)), "label": label}
        for n, (label, size) in enumerate(sizes.items())
        for _ in range(size)
    ]
    rows[0]["label"] = "第1分局"
    found = check([toy.write(tmp_path / "a.jsonl", rows)])
    assert found.tiny_labels == {label: size for label, size in sizes.items() if size < 10}
    assert not found.similar_labels
    assert [(each.row.id, each.likelier) for each in found.mislabels] == [("a.jsonl:1", "第0分局")]


def test_a_file_with_no_labels_and_one_with_no_rows(tmp_path):
    found = check([toy.write(tmp_path / "a.jsonl", [{"text": LONG}] * 2)])
    assert (len(found.duplicates), found.labels, found.unreadable, found.mislabels) == (1, {}, [], None)
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": ""}))
    with pytest.raises(PaidanError, match=r"No row can be read.*line 1"):
        check([tmp_path / "a.jsonl"])
