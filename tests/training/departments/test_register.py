import pytest
import xlsxwriter

from models.classifier import Classifier
from schemas.errors import PaidanError
from schemas.register import Department, Register
from tests.support import toy
from training.reading.register import read_register
from training.train import train

ROADS, AIR, SCHOOLS = toy.TOPICS


def written(folder, text, name="departments.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.mark.parametrize(
    "name, text",
    [
        (
            "a.csv",
            "name,parent,aliases,places,duties,manual\n"
            "甲局,,老甲局; 甲,东城；西城,修路,yes\n乙科,老甲局,,,,\n",
        ),
        (
            "a.tsv",
            "单位名称\t上级单位\t曾用名\t简称\t辖区\t职责\t人工\n甲局\t\t老甲局\t甲\t东城;西城\t修路\t是\n乙科\t老甲局\t\t\t\t\t否\n",
        ),
        (
            "a.jsonl",
            '{"name":"甲局","parent":null,"aliases":["老甲局","甲"],"places":"东城；西城","duties":"修路","manual":true}\n'
            '{"name":"乙科","parent":"老甲局","manual":false}',
        ),
    ],
)
def test_a_register_reads_the_same_in_each_form_and_language(tmp_path, name, text):
    register = read_register(written(tmp_path, text, name))
    assert list(register) == [
        Department("甲局", None, ("老甲局", "甲"), ("东城", "西城"), "修路", manual=True),
        Department("乙科", "老甲局"),
    ]
    assert (register.name("甲"), register.ancestors("乙科"), register.top("丙")) == ("甲局", ["甲局"], "丙")


@pytest.mark.parametrize(
    "rows, problem",
    [
        ("甲,乙,,\n乙,丙,,\n丙,乙,,", "circle: 乙 → 丙 → 乙"),
        ("甲,甲,,", "circle: 甲 → 甲"),
        ("甲,丁,,", "The parent of 甲 is 丁, which is neither"),
        ("甲,,旧,\n乙,,旧,", "旧 is an alias of both 甲 and 乙"),
        ("甲,,乙,\n乙,,,", "乙 is an alias of 甲, and also has a row"),
        ("甲,,,\n甲,,,", "甲 has two rows"),
        ("甲,乙；丙,,", "row 2: 甲 has 2 parents"),
        ("甲,,,\n,甲,,", "row 3: 'name' is missing or blank"),
        ("甲,,,maybe", "row 2: manual is 'maybe'"),
    ],
)
def test_a_register_that_contradicts_itself_is_refused(tmp_path, rows, problem):
    with pytest.raises(PaidanError, match=f"departments.csv.*{problem}"):
        read_register(written(tmp_path, f"name,parent,aliases,manual\n{rows}\n"))


@pytest.mark.parametrize(
    "name, text", [("a.csv", "甲局,乙局\n丙局,丁局\n"), ("a.jsonl", '{"title": "甲局"}')]
)
def test_a_table_with_no_names_says_which_heading_it_needs(tmp_path, name, text):
    with pytest.raises(PaidanError, match="no column of names"):
        read_register(written(tmp_path, text, name))


def test_a_workbook_with_two_lists_of_units_is_refused_without_advising_a_flag(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "units.xlsx") as book:
        for name in ("市直", "县区"):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["名称", "别名"])
            sheet.write_row(1, 0, [f"{name}教育局", f"{name}教委"])
    with pytest.raises(PaidanError, match="'市直', '县区' could be the register"):
        read_register(tmp_path / "units.xlsx")


@pytest.mark.parametrize(
    ("rename", "lines"),
    [
        ({"b": "x"}, [["a"], ["x", "a"], ["c", "x", "a"]]),
        ({"c": "b"}, [["a"], ["b", "a"]]),
        ({"a": "c"}, [["c"], ["b", "c"]]),
    ],
)
def test_a_configs_rename_keeps_the_parents_and_makes_no_circle(rename, lines):
    renamed = Register((Department("c", "b"), Department("b", "a"), Department("a"))).renamed(rename)
    assert [renamed.line(unit.name) for unit in renamed] == lines


def test_training_learns_todays_names_and_nothing_from_a_manual_unit(tmp_path):
    path = written(tmp_path, f"name,aliases,manual\n交通局,{ROADS},\n热线办,{SCHOOLS},yes\n")
    rows = toy.write(tmp_path / "rows.jsonl", toy.rows(150))
    manifest = train([rows], tmp_path / "model", "fast", departments=path)
    assert set(manifest.labels) == {"交通局", AIR}
    assert Classifier.open(tmp_path / "model").register == read_register(path)
