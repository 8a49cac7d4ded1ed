"""What portals and departments are given: JSON Schemas, the status topic, rules' copies, the example."""

import json
import sqlite3
import sys
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from schemas.inputs import decode_input
from schemas.records import BadRecord
from scripts.deployment import WorkerProcess, wait_for
from scripts.json_schemas import FOLDER, TYPES, schema_file
from tests.support.traffic import contents, record, route_all, routed, traffic

EXAMPLE = Path(__file__).parents[2] / "examples" / "department_consumer.py"


def published(name):
    return Draft202012Validator(json.loads((FOLDER / name).read_text()))


@pytest.mark.parametrize("name", TYPES)
def test_the_published_schemas_are_current(name):
    assert published(name).schema == schema_file(TYPES[name]), "run python -m scripts.json_schemas"


@pytest.mark.parametrize(
    "value",
    [
        {"text": "a", "x": []},
        {"title": "a", "text": None, "id": 7},
        {"text": " "},
        {"text": 1},
        {"text": "a", "id": []},
        [],
    ],
)
def test_the_input_schema_agrees_with_the_worker(value):
    try:
        accepted = bool(decode_input(json.dumps(value).encode()))
    except BadRecord:
        accepted = False
    assert published("input.json").is_valid(value) == accepted


def test_the_status_topic_tells_where_each_message_went(city):
    desk = f"{city.prefix}.emergency"
    city.settings |= {"status": True, "rules": [{"name": "gas", "keywords": ["煤气"], "copy_to": desk}]}
    city.create()
    sent = traffic(40) | dict([record("gas", "煤气 PRIVATE"), record("blank", "", name="PRIVATE")])
    city.send(sent.items())
    route_all(city)

    found, notices = city.audit(sent), contents(city, city.stream.status_topic)
    statuses = {each.key().decode(): json.loads(each.value()) for each in notices}
    assert not found.faults and len(notices) == len(sent)
    assert {id: status["topic"] for id, status in statuses.items()} == found.topics
    assert {status["outcome"] for status in statuses.values()} == {"routed", "review", "dead"}
    assert not any(b"PRIVATE" in each.value() for each in notices)
    assert ("gas", True) in [(each["id"], each["copy"]) for _, each in routed(city, desk)]
    for status in statuses.values():
        published("status.json").validate(status)
    for _, each in routed(city):
        published("routed.json").validate(each)
        published("input.json").validate(each["message"])


def test_the_example_consumer_keeps_the_highest_revision_and_honours_withdrawals(city, tmp_path):
    topic = f"{city.prefix}.everything"
    city.settings["routes"] = dict.fromkeys(city.settings["routes"], topic)
    city.create()
    city.send([*traffic(30).items()] * 2)
    route_all(city)
    arrived = [each for _, each in routed(city, topic)]
    revised, producer = arrived[0] | {"revision": 1}, city.producer()
    withdrawn = arrived[1] | {"revision": 1, "withdrawn": True, "message": {}}
    for each in (revised, arrived[0], withdrawn, arrived[1]):
        producer.produce(topic, json.dumps(each))
    producer.flush()

    database = tmp_path / "tickets.db"
    example = WorkerProcess([sys.executable, EXAMPLE, city.bootstrap, topic, database], tmp_path / "log", {})
    try:
        wait_for(lambda: example.output.count("'\n") == len(arrived) + 4, "the example to read everything")
    finally:
        example.stop()
    tickets = dict(sqlite3.connect(database).execute("SELECT id, revision FROM open_tickets"))
    assert tickets == {each["id"]: 0 for each in arrived if each["id"] != withdrawn["id"]} | {
        revised["id"]: 1
    }
    assert example.output.count("filed '") == len(tickets) + 2 == len(arrived) // 2 + 1
