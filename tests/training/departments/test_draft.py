"""Drafting a register, on model-written names from several cities."""

from datetime import date, timedelta

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from training.departments.draft import draft, write_draft
from training.departments.grouping import similar_labels
from training.reading.register import read_register

CITY = ["南阳市财政局", "南阳市审计局", "南阳市统计局", "唐河县人民政府", "宛城区人民政府"]


def undated(*labels):
    return {label: [None] * 5 for label in (*CITY, *labels)}


def monthly(first_year, years):
    return [date(first_year, 1, 15) + timedelta(days=30 * month) for month in range(12 * years)]


@pytest.mark.parametrize(
    "alias, name",
    [
        ("市财政局", "南阳市财政局"),
        ("南阳财政局办公室", "南阳市财政局"),
        ("唐河县政府办", "唐河县人民政府"),
        ("南阳市宛城区政府", "宛城区人民政府"),
        ("市发改委", "南阳市发展和改革委员会"),
        ("唐河县文旅局", "唐河县文化广电和旅游局"),
        ("市残联", "南阳市残疾人联合会"),
        ("市交警支队", "南阳市公安局交通警察支队"),
        ("市场监管局", "南阳市市场监督管理局"),
        ("市安监局", "南阳市应急管理局"),
        ("市水利局、市审计局", "南阳市水利局"),
        ("南陽市衛生局", "南阳市卫生健康委员会"),
        ("唐河县文峰街道", "唐河县人民政府文峰街道办事处"),
    ],
)
def test_spellings_short_forms_and_reformed_offices_are_aliases(alias, name):
    assert draft(undated(alias, name)).register.name(alias) == name


def test_only_a_rare_name_passes_for_a_slip():
    assert draft(undated() | {"南阳市审记局": [None]}).register.name("南阳市审记局") == "南阳市审计局"
    assert draft(undated("南阳市审记局")).register.name("南阳市审记局") == "南阳市审记局"


@pytest.mark.parametrize(
    "labels",
    [
        ["市教育局", "唐河县教育局", "县教育局", "邓州市教育局"],
        ["市交通局", "市交通运输局", "市交通管理局"],
        ["市公安局", "市公安局一分局", "市公安局二分局", "市公安局宛城分局"],
        ["唐河县城关镇人民政府", "社旗县城关镇人民政府", "城关镇人民政府"],
        ["市水利局", "市水务局", "市政局", "市民政局"],
        ["新华派出所", "新华西派出所", "Ward 1 Office", "Ward 11 Office", "North Office", "South Office"],
        ["唐河县政府 宛城区政府", "唐河县人民政府"],
    ],
)
def test_different_offices_stay_apart(labels):
    register = draft(undated(*labels)).register
    assert [register.name(label) for label in labels] == labels


def test_an_autonomous_prefecture_and_its_counties_go_by_their_short_names_too():
    pairs = {
        "州交通局": "青川土家族苗族自治州交通运输局",
        "州环保局": "青川州生态环境局",
        "云岭县政府": "云岭彝族自治县人民政府",
        "青川水务集团": "青川水务集团有限公司",
    }
    labels = [*pairs, *pairs.values(), "州公安局", "白沙市公安局", "商州区公安局"]
    register = draft({label: [None] for label in labels}).register
    assert {label: register.name(label) for label in labels if register.name(label) != label} == pairs
    assert register.unit("云岭彝族自治县人民政府").places == ("云岭",)


def test_a_county_that_is_called_a_city_does_not_pass_for_the_city():
    labels = ["市教育局", "昆山市教育局", "昆山市水务局", "昆山市人民政府", "吴中区人民政府"]
    register = draft({label: [None] for label in labels}).register
    assert [register.line(label) for label in labels[:2]] == [
        ["市教育局"],
        ["昆山市教育局", "昆山市人民政府"],
    ]


def test_the_main_city_stays_so_when_its_government_replies_too():
    bureaus = [f"南阳市{duty}局" for duty in ["教育", "水利", "民政", "司法", "商务", "体育"]]
    assert draft(undated("南阳市政府办", "市教育局", *bureaus)).register.line("市教育局") == ["南阳市教育局"]


def test_a_countys_own_hotline_has_its_bureaus_and_towns_at_the_top():
    labels = [
        "唐河县教育局",
        "县教育局",
        "唐河县水利局",
        "唐河县民政局",
        "唐河县源潭镇人民政府",
        "源潭镇政府",
    ]
    register = draft({label: [None] for label in labels}).register
    assert [(unit.name, unit.parent, len(unit.aliases)) for unit in register if unit.aliases] == [
        ("唐河县教育局", None, 1),
        ("唐河县源潭镇人民政府", None, 1),
    ]


@pytest.mark.parametrize(
    "line",
    [
        ["唐河县水利局", "唐河县人民政府"],
        ["社旗县赊店镇卫生院", "社旗县赊店镇人民政府", "社旗县人民政府"],
        ["市公安局宛城分局", "宛城区人民政府"],
        ["南阳市财政局国库科", "南阳市财政局"],
        ["唐河县总工会", "唐河县人民政府"],
        ["房地产市场"],
        ["住宅区物业"],
    ],
)
def test_parents_come_from_the_name_and_are_added_where_no_row_has_them(line):
    assert draft(undated(line[0])).register.line(line[0]) == line


def test_a_division_is_under_its_bureau_in_traditional_characters_too():
    register = draft({"高雄市政府工務局養護工程處": [None]}).register
    assert register.ancestors("高雄市政府工務局養護工程處") == ["高雄市政府工務局"]


def test_a_government_answers_for_its_area_in_the_characters_that_it_uses():
    register = draft(undated("南阳高新区（白河园区）管委会", "鳳山區公所")).register
    assert {place for unit in register for place in unit.places} == {
        "唐河",
        "宛城",
        "高新区",
        "白河园区",
        "鳳山",
    }


def test_a_name_that_stops_as_a_like_one_starts_is_its_former_name():
    before, after = monthly(2018, 2), monthly(2020, 2)
    history = undated() | {"市数据办": before, "市大数据服务中心": after}
    found = draft(history)
    assert found.register.name("市数据办") == "市大数据服务中心"
    unexplained = draft({"市物价局": before, "市大数据服务中心": after})
    assert unexplained.evidence["市物价局"].notes == ["Stops as 市大数据服务中心 starts"]
    assert draft(history | {"市数据办": before + after}).register.name("市数据办") == "市数据办"


COUNTIES = [
    ("商南", "县"),
    ("商州", "区"),
    ("洛南", "县"),
    ("山阳", "县"),
    ("魏", "县"),
    ("威", "县"),
    ("东", "区"),
]
FORMS = [
    "{0}{1}",
    "{0}{1}人民政府",
    "{0}{1}政府办",
    "{0}{1}教育局",
    "{0}教育局",
    "{0}{1}住建局",
    "商洛市{0}{1}政府",
]
FORMS += [
    "{0}{1}住房和城乡建设局",
    "{0}{1}环保局",
    "{0}{1}生态环境局",
    "市公安局{0}分局",
    "中国邮政{0}分公司",
]


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    st.lists(
        st.tuples(st.sampled_from(COUNTIES), st.sampled_from(FORMS), st.sampled_from([2016, 2018, None])),
        min_size=2,
        max_size=12,
    )
)
def test_two_counties_are_never_one_unit(drawn):
    drawn = [each for each in drawn if len(each[0][0]) > 1 or "{1}" in each[1]]  # nobody writes 魏教育局
    county_of = {form.format(*county): county for county, form, _ in drawn}
    history = {form.format(*county): monthly(year, 2) if year else [None] for county, form, year in drawn}
    assert all(county_of[rarer] == county_of[commoner] for rarer, commoner in similar_labels(history))
    for unit in draft(history).register:
        assert all(county_of[alias] == county_of[unit.name] for alias in unit.aliases)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(
    st.lists(st.text("市县区镇局办处科政府商南 ；（）1", min_size=1, max_size=9).map(str.strip).filter(bool))
)
@example(["市县县局办"])
def test_any_labels_make_a_register_that_lists_them_all(labels):
    register = draft({label: [None] for label in labels}).register
    assert all(label in register for label in labels)


@pytest.mark.parametrize("name", ["units.csv", "units.xlsx"])
def test_a_draft_reads_back_as_it_was_proposed(tmp_path, name):
    found = draft(undated("市财政局", "唐河县水利局", "=1+1", "007", "甲；乙"))
    write_draft(found, tmp_path / name)
    assert read_register(tmp_path / name) == found.register
