"""The commands that read an office's files: check, train, classify, evaluate and send."""

import json

import openpyxl

from models.store.folder import ModelFolder
from tests.support import toy
from tests.support.learning import AIR, ROADS, SCHOOLS
from tests.support.traffic import contents
from training.train import train
from worker.cli.demo import SAMPLE
from worker.cli.train import gate_trained

ID = 4301002019000000001
TAXI = "出租车司机拒载，公交车总是不来"


def test_check_train_and_evaluate_share_the_readers_flags(paidan, tmp_path):
    rows = [f"{row['text']},{row['label']},x" for row in toy.rows(200)]
    (tmp_path / "a.csv").write_text("\n".join(["群众说,大类,小类", *rows, "没有标签,,"]), encoding="gb18030")
    flags = ["--text-column", "群众说", "--label-column", "大类"]
    found = json.loads(paidan("check", "a.csv", "--json", *flags))
    assert found["files"] == [{"path": "a.csv", "rows": 201, "labelled": 200}]
    train = ["train", "a.csv", "--out", "model", "--recipe", "fast", *flags]
    assert "a.csv, row 202: '大类' is blank" in paidan(*train, code=1)
    assert "3 labels" in paidan(*train, "--skip-bad-rows")
    assert (
        json.loads(paidan("evaluate", "model", "a.csv", "--json", "--skip-bad-rows", *flags))["rows"] == 200
    )


def test_a_train_that_the_gate_refuses_exits_with_status_3(folder, paidan, tmp_path):
    served, labels = ModelFolder(folder).current(), list(toy.TOPICS)
    wrong = [row | {"label": labels[labels.index(row["label"]) - 1]} for row in toy.rows(300, seed=7)]
    file = toy.write(tmp_path / "wrong.jsonl", [row | {"id": f"wrong{n}"} for n, row in enumerate(wrong)])
    paidan("init", folder)
    train = ["train", file, "--out", folder, "--recipe", "fast"]
    assert "The gate refused" in paidan(*train, code=3, PAIDAN_GATE__MIN_ROWS="30")
    assert ModelFolder(folder).current() == served


def test_classify_reads_an_offices_table_and_writes_one(model, paidan, tmp_path):
    table = "案号,群众说,一级分类,二级分类\nA1,公交车总是不来，出租车司机拒载,甲,乙\nA2,,甲,乙\n"
    (tmp_path / "in.csv").write_text(table, encoding="gb18030")
    (tmp_path / "link.csv").symlink_to("in.csv")
    command = [
        "classify",
        model,
        "in.csv",
        "--text-column",
        "群众说",
        "--id-column",
        "案号",
        "--why",
        "--out",
    ]
    assert "is the file being read" in paidan(*command, "link.csv", code=1)
    assert "must end in .xlsx" in paidan(*command, "out.xls", code=1)
    assert "cannot be written: No such file" in paidan(*command, "absent/out.csv", code=1)
    assert (tmp_path / "in.csv").read_text(encoding="gb18030") == table

    shown = paidan(*command, "out.xlsx", code=1)
    assert "in.csv, row 3" in shown and "1 unreadable row(s)" in shown
    header, cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    row = dict(zip(header, cells, strict=True))
    assert (row["id"], row["predicted_label"], row["二级分类"]) == ("A1", "交通运输", "乙")
    assert "车" in row["why"]
    paidan(*command, "out.jsonl", code=1)
    assert json.loads((tmp_path / "out.jsonl").read_bytes())["phrases"][0]["text"] in row["why"]


def test_send_puts_a_tables_rows_into_the_stream_and_names_those_it_could_not(city, paidan, tmp_path):
    city.create()
    (tmp_path / "a.csv").write_text(f"工单编号,内容,区县\n1,,西区\n{ID},路灯不亮,东区\n", encoding="gb18030")
    shown = paidan("send", "a.csv", code=1)
    assert "Sent 1 message to" in shown and "a.csv, row 2" in shown
    (sent,) = contents(city, city.stream.topic)
    assert json.loads(sent.value()) == {"id": str(ID), "text": "路灯不亮", "区县": "东区"}


def test_evaluate_warns_of_training_rows_and_unknown_labels(model, paidan, tmp_path):
    trained = [json.loads(line) for line in (SAMPLE / "health.jsonl").read_bytes().splitlines()]
    reworded = [row | {"id": "other", "text": f" {row['text']}\n"} for row in trained]
    toy.write(tmp_path / "a.jsonl", [*reworded, *[{"text": TAXI, "label": "客运"}] * 3])
    found = json.loads(paidan("evaluate", model, "a.jsonl", "--json", "--report", "a.html"))
    assert 85 <= found["training_overlap"]["rows"] < 100  # the gate's rows were never learnt from
    assert found["training_overlap"]["accuracy_elsewhere"] < found["accuracy"]
    assert found["unknown_labels"] == ["客运"]
    assert set(found["hindsight_share"]) == {"0.95", "0.97", "0.99"}
    assert "were among this version" in (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "客运 (unknown to the model)" in paidan("evaluate", model, "a.jsonl")
    assert "must end in .html" in paidan("evaluate", model, "a.jsonl", "--report", "a.jsonl", code=1)


def test_a_later_training_answers_for_the_rows_of_the_current_version(folder, tmp_path):
    config = tmp_path / "paidan.toml"
    routes = "".join(f'"{label}" = "dept.x"\n' for label in toy.TOPICS)
    config.write_text(
        f'[gate]\nmin_rows = 30\n[streams.m]\ntopic = "in"\nmodel = "model"\n[streams.m.routes]\n{routes}',
        "utf-8",
    )

    def trained(rows):
        manifest = train([toy.write(tmp_path / "later.jsonl", rows)], folder, "fast")
        return gate_trained(folder, manifest, config, "cpu")

    swapped = [
        row | {"label": {ROADS: AIR, AIR: ROADS}.get(row["label"], SCHOOLS)} for row in toy.rows(200, 8)
    ]
    assert trained(swapped).outcome == "refused"
    good = trained(toy.rows(1300))
    assert (good.outcome, good.version) == ("promoted", ModelFolder(folder).current())
