"""The commands in the order that a new user meets them."""

import json
import re
import subprocess
import sys
from uuid import uuid4

import pytest
from confluent_kafka.admin import AdminClient, ConfigResource

from schemas.config import load_config
from scripts.deployment import PAIDAN, WorkerProcess, wait_for
from tests.support import toy
from tests.support.traffic import contents, record, route_all, traffic
from worker.cli.demo import split_sample
from worker.cli.init import department_topics


def test_help_imports_nothing_heavy():
    code = "import sys, worker.cli; worker.cli.app_for(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "typer" in loaded.split()
    assert not {"torch", "numpy", "aiokafka", "pydantic", "pypinyin"} & set(loaded.split())


def test_topic_names_are_legal_and_never_collide():
    assert department_topics(
        ["交通运输", "银行", "期中", "期终", "a.b", "a_b", "a b 2", "Café", "🙂", "路" * 300]
    ) == {
        "交通运输": "dept.jiao-tong-yun-shu",
        "银行": "dept.yin-hang",
        "期中": "dept.qi-zhong",
        "期终": "dept.qi-zhong-2",
        "a.b": "dept.a-b",
        "a_b": "dept.a-b-2",
        "a b 2": "dept.a-b-2-2",
        "Café": "dept.cafe",
        "🙂": "dept.label",
        "路" * 300: "dept." + ("lu-" * 300)[:200],
    }


def test_init_names_the_labels_that_may_be_junk(train_toy, paidan, tmp_path):
    odd = [{"text": "水库大坝出现裂缝", "label": "交通运书"}]
    odd += [row | {"id": f"odd{n}", "label": "待定"} for n, row in enumerate(toy.rows(30, seed=1))]
    shown = paidan("init", train_toy({"kind": "linear"}, toy.rows(200) + odd))
    assert re.search(r"^2 label.*: 交通运书 \(1\), 待定 \(\d\d\)$", shown, re.MULTILINE)
    stream = load_config(tmp_path / "paidan.toml").streams["messages"]
    assert [label for label, topic in stream.routes.items() if topic == stream.review_topic] == ["待定"]


def test_init_send_worker_tail(bootstrap, model, paidan, tmp_path):
    name, path = f"s{uuid4().hex[:8]}", tmp_path / "paidan.toml"
    assert "`paidan init MODEL_FOLDER` writes it" in paidan("worker", code=1)
    paidan("init", model, "--bootstrap", bootstrap, "--topic", name, "--stream", name)
    assert "paidan.toml exists" in paidan("init", model, code=1)
    path.write_text(path.read_text(encoding="utf-8").replace('"dept.', f'"{name}.'), encoding="utf-8")
    file = tmp_path / "rows.jsonl"
    file.write_bytes(b"\n".join([*traffic(30).values(), record("odd", "[red]\x1b[2J\n路灯")[1]]))
    assert "paidan init --create-topics" in paidan("send", file, code=1)
    assert paidan("init", "--create-topics", "--partitions", 2).count("Created") == 13
    assert "Created" not in paidan("init", "--create-topics")

    stream, admin = load_config(path).streams[name], AdminClient({"bootstrap.servers": bootstrap})
    for topic, setting, value in (
        (stream.review_topic, "retention.ms", "-1"),
        (stream.dead_topic, "retention.ms", "-1"),
        (stream.corrections_topic, "cleanup.policy", "compact"),
    ):
        (answer,) = admin.describe_configs([ConfigResource("topic", topic)]).values()
        assert answer.result()[setting].value == value

    assert "Sent 31 messages" in paidan("send", file)
    env = {"PAIDAN_CONFIG": str(path), "PAIDAN_MONITOR__PORT": "0"}
    worker, tail = (
        WorkerProcess([*PAIDAN, *words], tmp_path / words[0], env)
        for words in (["worker"], ["tail", "--from-start"])
    )
    try:
        wait_for(lambda: len(tail.output.splitlines()) == 31, "tail to show every message")
    finally:
        tail.stop()
        assert worker.stop() == 0
    assert "[red][2J 路灯" in tail.output

    shown = [
        json.loads(line)["value"]
        for line in paidan("tail", "--from-start", "--no-follow", "--json").splitlines()
    ]
    classified = [json.loads(line) for line in paidan("classify", model, file).splitlines()]
    assert {r["id"]: (r["label"], r["message"]) for r in shown} == {
        r["id"]: (r["label"], r["message"]) for r in classified
    }


def test_send_uses_the_streams_field_names_and_tail_shows_dead_letters(city, paidan, tmp_path):
    city.settings["fields"] = {"id": "编号", "text": "正文"}
    city.create()
    (tmp_path / "rows.jsonl").write_bytes(record("one", "路灯不亮", district="东区")[1])
    paidan("send", "rows.jsonl")
    assert json.loads(contents(city, city.stream.topic)[0].value()) == {
        "编号": "one",
        "正文": "路灯不亮",
        "district": "东区",
    }
    city.send([("junk", b"\xff")])
    route_all(city)
    dead, routed = sorted(paidan("tail", "--no-follow").splitlines(), key=lambda line: "路" in line)
    assert routed.endswith("路灯不亮") and "not_utf8" in dead
    assert (
        json.loads(paidan("tail", "--no-follow", "--json", "--topic", city.stream.dead_topic))["value"]
        == r"\xff"
    )


def test_the_demo_streams_rows_that_it_did_not_train_on():
    to_learn, held_out = split_sample()
    assert len({row.label for row in held_out}) == 7
    assert not {row.message for row in to_learn} & {row.message for row in held_out}


def test_the_demo_fills_the_departments_and_never_the_configured_broker(city, paidan):
    city.create()
    shown = paidan(
        "demo",
        "--recipe",
        "fast",
        PAIDAN_KAFKA__BOOTSTRAP=city.bootstrap,
        PAIDAN_STREAMS__MESSAGES__TOPIC=city.stream.topic,
    )
    count = len(split_sample()[1])
    assert f"{count} of {count} messages arrived" in shown
    assert len(set(re.findall(r"^dept\.\S+", shown, re.MULTILINE))) == 7
    dispatched = re.findall(r"^dept\.\S+ +sample-\S+ +\S+ ([\d.]+)", shown, re.MULTILINE)
    assert min(map(float, dispatched)) >= float(re.search(r"confidence of ([\d.]+)", shown)[1]) > 0.6
    assert count / 3 < len(dispatched) < count - 5
    assert not contents(city, city.stream.topic)


@pytest.mark.slow  # the demo starts a broker
def test_the_demo_takes_a_model_and_more_messages_than_its_broker_holds(model, paidan, tmp_path):
    count = 1200
    (tmp_path / "rows.jsonl").write_bytes(
        b"\n".join(record(f"m{n}", padding="x" * 20_000)[1] for n in range(count))
    )
    shown = paidan("demo", "--model", model, "--messages", "rows.jsonl")
    assert sorted(re.findall(r"  m(\d+)  ", shown), key=int) == list(map(str, range(count)))
