"""Tables as offices keep them. Every message here is invented."""

import csv
import gzip
import io
import json
import zipfile
from datetime import datetime
from pathlib import Path

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.errors import PaidanError
from schemas.inputs import MAX_INPUT_BYTES, decode_input, with_extra_fields
from schemas.layout import Layout
from schemas.message import Message
from training.reading import read_labelled, read_rows, read_whole, workbooks

HEADER = ["留言编号", "留言主题", "留言详情", "区县", "一级标签"]
BODY = [
    ["4301002019000000001", "路灯不亮", '门口的路灯, 坏了三天;\n没有人"来修"', "东区", "城乡建设"],
    ["4301002019000000011", "公交太少", " 等了四十分钟，还是没有车", "西区", "交通运输"],
    ["007", "", "=工厂半夜排污水，河里的鱼都死了", "东区", "环境保护"],
]
EXPECTED = [(id, Message(text, title), label) for id, title, text, _, label in BODY]


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(merges=(), hidden=(), **sheets):
    file = io.BytesIO()
    options = {"strings_to_formulas": False, "default_date_format": "yyyy/m/d"}
    with xlsxwriter.Workbook(file, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for cells in merges:
                sheet.merge_range(cells, "")
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if name in hidden:
                sheet.hide()
    return file.getvalue()


def read(path, **layout):
    return [(row.id, row.message, row.label) for row in read_rows(path, layout=Layout(**layout))]


PLAIN = delimited([HEADER, *BODY])
FORMS = {
    "bom.csv": PLAIN.encode("utf-8-sig"),
    "gb18030.csv": PLAIN.encode("gb18030"),
    "zipped.CSV.gz": gzip.compress(PLAIN.encode("gb18030")),
    "unicode.txt": delimited([HEADER, *BODY], delimiter="\t").encode("utf-16"),
    "tabs.xls": delimited([HEADER, *BODY], delimiter="\t"),
    "semicolons.csv": delimited([HEADER, *BODY], delimiter=";"),
    "declared.csv": "sep=^\r\n" + delimited([HEADER, *BODY], delimiter="^", quoting=csv.QUOTE_ALL),
    "old-mac.csv": PLAIN.replace("\r\n", "\n").replace("\n", "\r"),
    "trailing.csv": delimited([HEADER, *([*row, ""] for row in BODY)]),
    "english.csv": delimited([["Ticket ID", "SUBJECT", " Description* ", "Ward", "request_type"], *BODY]),
    "traditional.csv": delimited([["案件編號", "標題", "內容", "區", "類別"], *BODY]),
    "guarded.csv": delimited(
        [HEADER, *([f'="{row[0]}"', *row[1:4], f"\u3000{row[4]}\u200b"] for row in BODY)]
    ),
    "indexed.csv": delimited([["序号", *HEADER], *([n, *row] for n, row in enumerate(BODY))]),
    "groups.csv": delimited([["留言", "", "", "办理", ""], ["编号", "主题", "详情", "区县", "部门"], *BODY]),
    "legacy.xls": Path(__file__).with_name("legacy.xls").read_bytes(),  # the same rows, written by xlwt
    "plain.xlsx": workbook(a=[HEADER, *BODY]),
    "misnamed.csv": workbook(a=[HEADER, *BODY]),
    "offset.xlsx": workbook(a=[[], *(["", *row] for row in (HEADER, BODY[0], [], *BODY[1:]))]),
    "notes.xlsx": workbook(
        说明=[["本表由热线导出"]], 部门=[["编号", "部门"], [1, "城建"]], a=[HEADER, *BODY]
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_table_reads_alike(name, save):
    assert read(save(FORMS[name], name)) == EXPECTED


def test_the_record_is_what_a_portal_would_send(save):
    path = save("日期,内容,区县,备注,备注,pages,\n2023年7月1日,停水了, 东区,甲,乙,8,\n01/02/2024,停电,,,,,\n")
    first, second = read_rows(path)
    assert json.loads(first.raw) == {
        "text": "停水了",
        "date": "2023-07-01",
        "区县": "东区",
        "备注": "甲",
        "备注 (2)": "乙",
        "pages": "8",
    }
    assert first.message_with(["区县"]) == with_extra_fields(
        decode_input(first.raw).message, first.raw, ["date", "区县"]
    )
    assert second.message.field("date") == "01/02/2024"


def test_numbers_and_dates_in_a_workbook_read_as_they_are_shown(save):
    rows = [["id", "text", "label", "date", "ok"], [20190001, 12345, 7, datetime(2023, 7, 1, 9, 30), True]]
    (row,) = read_rows(save(workbook(a=rows), "a.xlsx"))
    assert (row.id, row.label) == ("20190001", "7")
    assert row.message == Message("12345", "", (("date", "2023-07-01 09:30:00"),))
    assert json.loads(row.raw)["ok"] == "TRUE"


def test_what_is_not_a_message_is_left_out_and_counted(save, said):
    rows = [
        ["2019年群众留言汇总表"],
        ["导出时间：", "2020-01-01"],
        [],
        HEADER,
        BODY[0],
        ["小计", "", "1"],
        HEADER,
    ]
    rows += [*BODY[1:], ["合 计", "", "", "", 3], ["制表人：某某", "", "", "审核人：某某"]]
    for name, content in ("a.csv", delimited(rows)), ("a.xlsx", workbook(a=rows)):
        said.clear()
        assert read(save(content, name)) == EXPECTED
        assert [line.partition("left out ")[2] for line in said.messages if "left out" in line] == [
            "2 above the column names (row 1, 2).",
            "2 holding a total (row 6, 10).",
            "1 repeating the heading (row 7).",
            "1 holding a note (row 11).",
        ]


def test_a_message_that_starts_like_a_total_or_a_note_is_still_a_message(save):
    texts = ["合计收了我三百元", "说明：我家停水三天", "内容", "？？？"]
    assert [
        m.text for _, m, _ in read(save(delimited([["内容", "类别"], *([t, "水务"] for t in texts)])))
    ] == texts


def test_two_rows_of_merged_names_and_a_label_merged_down(save):
    rows = [
        ["编号", "诉求", "", "答复", "", "承办单位"],
        ["", "标题", "内容", "时间", "内容", ""],
        ["a", "停水", "三天了", "", "已修", "水务局"],
        ["b", "漏水", "路面都湿了", "", "已修", ""],
        ["c", "停电", "一晚上", "", "已修", ""],
    ]
    path = save(workbook(a=rows, merges=["A1:A2", "B1:C1", "D1:E1", "F1:F2", "F3:F4"]), "a.xlsx")
    assert read(path) == [
        ("a", Message("三天了", "停水"), "水务局"),
        ("b", Message("路面都湿了", "漏水"), "水务局"),
        ("c", Message("一晚上", "停电"), None),
    ]
    assert json.loads(next(read_rows(path)).raw)["答复内容"] == "已修"


def test_an_open_document_sheet_is_read_though_its_merges_cannot_be(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{cell.format(text)}</table:table-row>" for text in ("内容", "停水"))
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    assert read(tmp_path / "a.ods") == [("a.ods:2", Message("停水"), None)]


def test_a_web_page_saved_as_xls(save):
    page = """<html><meta charset="gb2312"><table><tr><td colspan=3>汇总表</td></tr>
        <tr><th>部门<th>工单编号<th>内容
        <tr><td rowspan="2">水务局<td>4301002019000000001</td><td><b>停水</b>&lt;三天&gt;<br>没人管</td></tr>
        <tr><td>b</td><td>路面
          漏水</td></tr></table></html>"""
    assert read(save(page.encode("gb18030"), "a.xls")) == [
        ("4301002019000000001", Message("停水<三天>\n没人管"), "水务局"),
        ("b", Message("路面 漏水"), "水务局"),
    ]
    with pytest.raises(PaidanError, match="ends inside its table"):
        read(save(page.partition("</table>")[0], "a.xls"))


LEVELS = "内容,一级分类,二级分类\n路灯不亮,城乡建设,其他\n停水,水务,\n"


def test_levels_of_labels_are_chosen_or_joined_and_never_guessed(save):
    path = save(LEVELS)
    with pytest.raises(PaidanError, match=r"'一级分类', '二级分类' could be the label.*--label-column"):
        read(path)
    assert [row[2] for row in read(path, columns={"label": ("部门", "二级分类")})] == ["其他", None]
    assert [row[2] for row in read(path, columns={"label": ("一级分类+二级分类",)})] == [
        "城乡建设/其他",
        "水务",
    ]
    assert len(list(read_rows(path, layout=Layout().without_labels()))) == 2


def test_flags_name_unusual_columns(save):
    path = save("台账\n案号,事由,群众说,去向\n1,停水,三天了,水务\n")
    columns = {"id": ("案号",), "title": ("事由",), "text": ("群众说",), "label": ("去向",)}
    assert read(path, columns=columns) == [("1", Message("三天了", "停水"), "水务")]
    with pytest.raises(PaidanError, match=r"no column '群众讲'.*'案号', '事由', '群众说', '去向'"):
        read(path, columns=columns | {"text": ("群众讲",)})


def test_titles_alone_are_read_only_when_nothing_else_could_be_the_message(save):
    assert read(save("标题,类别\n停水,水务\n")) == [("a.csv:2", Message("", "停水"), "水务")]
    path = save("标题,群众说\n停水,三天了\n")
    with pytest.raises(PaidanError, match='--text-column "" if titles'):
        read(path)
    assert read(path, columns={"text": ("",)})[0][1] == Message("", "停水")


def test_several_sheets_of_messages_need_a_choice(save, said):
    months = {"一月": [["内容"], ["停水"]], "二月": [["内容"], ["停电"]], "旧": [["内容"], ["停气"]]}
    path = save(workbook(**months, hidden=["旧"]), "a.xlsx")
    with pytest.raises(PaidanError, match=r"'一月', '二月' could hold.*--sheet"):
        read(path)
    assert [row[0] for row in read(path, sheets=("*",))] == ["a.xlsx:一月:2", "a.xlsx:二月:2"]
    assert "1 sheet(s) hidden ('旧')" in said.text
    assert read(path, sheets=("旧",))[0][1].text == "停气"
    with pytest.raises(PaidanError, match=r"no sheet '三月'\. It has: '一月'"):
        read(path, sheets=("三月",))


@pytest.mark.parametrize(
    "texts",
    [
        ['"路灯不亮', "停水", "停电"],
        ['"路灯"不亮', "停水", "停电"],
        ['"路灯不亮', "停水", '水管是6"'],  # lawful CSV, with one cell of three lines
    ],
)
@pytest.mark.parametrize("line", ["{n},{text},部门{n}", "{text},水务"])
def test_a_stray_quote_swallows_no_row(texts, line, save, said):
    lines = [line.format(n="id", text="text").replace("部门id", "label").replace("水务", "label")]
    lines += [line.format(n=n, text=text) for n, text in enumerate(texts)]
    assert [message.text for _, message, _ in read(save("\n".join(lines)))] == texts
    assert "1 with a stray quote" in said.text


def test_a_cell_of_lines_with_commas_is_not_taken_for_swallowed_rows(save):
    text = "Hello, council\nthanks, Al"
    assert read(save(f'id,text,label\n1,"{text}",Roads\n')) == [("1", Message(text), "Roads")]


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("id,text,label\n1,no water, at all,Water\n", "row 2: the row has 4 cell.s. and the header has 3"),
        ("id,text,label\n1,no water\nat all,Water\n", "row 2: the row has 2 cell.*2 rows are bad"),
        ('id,text,label\n1,"no water\nat al', "row 2: a quote opens a cell"),
        ("id,text,label\n4.301E+18,a,b\n", "row 2: a spreadsheet has rounded 'id'.*--id-column"),
        (workbook(a=[["id", "text", "label"], [4301002019000000001, "a", "b"]]), "rounded 'id'"),
        ("id,text,label\n4301002019000000000,a,b\n4301002019000000000,c,b\n", "row 3: .*rounded"),
        ("标题,内容,类别\n停水,#NAME?,水务\n", "'内容' holds a spreadsheet error"),
        ("内容,一级标签\n停水,水务\n\n停电,#N/A\n", "row 4: '一级标签' is blank.*--skip-bad-rows"),
        ("id,text,label\n1,,b\n", "row 2: 'text' is missing"),
        (f"text,label\n{'长' * (MAX_INPUT_BYTES // 3)},b\n", "row 2: the row is over the limit"),
        ("内容,详情,类别\na,b,c\n", "'内容', '详情' could be the text"),
        ("内容,类别\n停水,水务\n类别,内容\n水务,停水\n", "row 3: a second table begins"),
        ("停水了,水务\n停电了,电力\n", "no row among the first.*'停水了', '水务'"),
        ("said,kind\nno water,Complaint\nthanks,Praise\n", "no row among the first.*'said', 'kind'"),
        ("no water,Complaint\nno light,Complaint\n", "no row among the first"),
        ("内容,区县\n停水,东区\n", "--label-column NAME. The columns are: '内容', '区县'"),
        ("内容,类别\n", "holds no rows"),
        (b"", "holds no rows"),
        (workbook(a=[]), "holds no rows"),
        (workbook(a=[HEADER, *BODY])[:-40], "cannot be read as a workbook"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "cannot be read as a workbook"),
        (bytes(range(256)), "no table in a known encoding"),
        ("<table><tr><td>内容</tr><tr><td><![x y]>", "ends inside its table|markup is broken"),
        ("<?xml version='1.0'?><Workbook/>", "save it as .xlsx"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_cannot_be_read_for_certain_is_refused_with_its_cause(content, error, save):
    with pytest.raises(PaidanError, match=error):
        read_labelled([save(content)])


def test_skipped_rows_are_counted_by_reason(save, said):
    path = save(f"内容,类别\n停水,水务\n停电,\n停气,\n,水务\n{'长' * 200_000},水务\n")
    assert [row.line for row in read_whole(path, skip_bad_rows=True, labelled=True)] == [2, 6]
    assert "2 where '类别' is blank" in said.text
    assert "1 where '内容' is missing" in said.text


def test_an_encoding_that_shows_only_late_in_the_file_is_an_error_that_a_flag_mends(save):
    path = save(("text\n" + "no water again\n" * 20_000 + "停水了\n").encode("gb18030"))
    with pytest.raises(PaidanError, match=r"row 20002: .*--encoding"):
        read(path)
    assert read(path, encoding="gbk")[-1][1].text == "停水了"
    with pytest.raises(PaidanError, match="'gb' is no encoding"):
        read(path, encoding="gb")


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16"])
@pytest.mark.parametrize("shift", range(3))
def test_the_encoding_is_told_wherever_the_head_of_a_long_line_ends(encoding, shift, save):
    text = "门口的路灯坏了三天" * 500
    page = f"{' ' * shift}<table><tr><td>内容{f'<tr><td>{text}</td>' * 40}</table>"
    assert {message.text for _, message, _ in read(save(page.encode(encoding), "a.xls"))} == {text}


def test_a_workbook_past_the_limit_is_refused_unopened(save, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(PaidanError, match="the limit for a workbook is 1,000"):
        read(save(FORMS["plain.xlsx"]))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    texts=st.lists(st.text('水a,;\t"\n |', max_size=12).map("停{}".format), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t|"),
)
def test_whatever_a_csv_writer_wrote_is_read_back(texts, delimiter, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    rows = [["id", "text", "label"], *([n, text, "水务"] for n, text in enumerate(texts))]
    path.write_bytes(delimited(rows, delimiter=delimiter).encode())
    assert read(path) == [(str(n), Message(text), "水务") for n, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("written", "date"),
    [
        ("2019/3/5 12:00:00", "2019-03-05 12:00:00"),
        ("2019年3月5日", "2019-03-05"),
        ("2019年3月5日9时30分", "2019-03-05 9时30分"),
        ("20190305", "2019-03-05"),
        ("2019-03-05T12:00:00+08:00", "2019-03-05T12:00:00+08:00"),
        ("2019/13/45", "2019/13/45"),
        ("3天前", "3天前"),
        ("", ""),
    ],
)
def test_a_time_is_read_as_the_date_and_keeps_its_own_column(written, date, save):
    (row,) = read_rows(save(f"内容,答复时间,留言时间\n停水,2020/1/1,{written}\n"))
    assert row.message.field("date") == date
    assert json.loads(row.raw) == {"text": "停水", "date": date, "答复时间": "2020/1/1", "留言时间": written}


def test_names_under_the_reply_or_the_caller_are_not_the_messages(save):
    (row,) = read_rows(
        save("来电人,,诉求,,答复情况,\n编号,类型,问题,类别,时间,内容\n7,个人,停水,水务,2020/1/1,已修\n")
    )
    assert (row.id, row.message, row.label) == ("a.csv:3", Message("停水"), "水务")
    with pytest.raises(PaidanError, match="no column has a usual name for the text"):
        read(save("诉求信息,,答复,\n编号,群众说,时间,内容\n7,停水,2020/1/1,已修\n"))


def test_details_above_the_names_are_not_taken_for_them(save):
    assert read(save("时间：,2020-01-01\n内容,区县,备注\n停水,东区,\n")) == [
        ("a.csv:3", Message("停水"), None)
    ]


def test_a_list_of_labels_in_a_cell_is_one_label_or_is_called_a_list(save):
    cells = ["['水务']", '["水务"]', "[水务]", "[]", "['水务', '电力']"]
    path = save(delimited([["内容", "类别"], *(["停水", cell] for cell in cells)]))
    assert [row[2] for row in read(path)] == ["水务", "水务", "[水务]", None, None]
    with pytest.raises(PaidanError, match=r"1 where '类别' is a list of several labels \(first, .*row 6"):
        read_labelled([path])
