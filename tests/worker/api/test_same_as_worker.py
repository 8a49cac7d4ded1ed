"""The same records go to a worker through Kafka, and to `paidan serve` with the same config."""

import json

from tests.support import toy
from tests.support.learning import AIR, ROADS
from tests.support.traffic import contents, record, route_all

ODD = ("odd", rb'{ "id":"odd","text":"\ud83d", "fee":1.50 }')
BAD = [("json", b"{"), ("text", b'{"data": {}}'), ("gbk", '{"text": "路灯"}'.encode("gbk"))]


def use_every_kind_of_route(town):
    del town.settings["routes"][AIR], town.settings["routes"]["教育文体"]
    town.settings["routes"]["教育"] = f"{town.prefix}.schools"
    town.settings |= {
        "why": True,
        "envelope": "debezium",
        "rename": {"教育文体": "教育"},
        "routes_by_field": {AIR: {"field": "区", "topics": {"东区": f"{town.prefix}.east"}}},
        "rules": [
            {"name": "hotline", "fields": {"via.line": ["12328"]}, "label": ROADS},
            {"name": "watch", "keywords": ["学校"], "copy_to": f"{town.prefix}.watch"},
        ],
    }


def inputs(seed):
    """A third of them are in an envelope."""
    for number, row in enumerate(toy.rows(60, seed)):
        row |= {"id": f"{seed}-{number}", "区": "东区" if number % 2 else "西区"}
        id, value = record(**row, via={"line": 12320 + number % 10})
        yield id, value if number % 3 else b'{"op": "c", "before": null, "after": %s}' % value


def published(town):
    """Each message's record by id, without its place in Kafka. Every topic must have been used."""
    records, topics = {}, set()
    for each in contents(town, *town.stream.output_topics[:-1]):
        topics.add(each.topic())
        if not (routed := json.loads(each.value())).get("copy"):
            source = json.dumps(routed["source"], separators=(",", ":"))
            records[routed["id"]] = each.value().replace(f'"source":{source},'.encode(), b"")
    assert topics == set(town.stream.output_topics[:-1])
    return records


def check_answers(town, server, records):
    town.send(records)
    route_all(town)
    by_id = published(town)
    expected, values = [by_id[id] for id, _ in records], [value for _, value in records]
    assert [server.post(value).body for value in values] == expected
    assert server.post(b"[%s]" % b", ".join(values)).body == b"[%s]" % b",".join(expected)


def test_it_answers_with_the_bytes_that_a_worker_publishes_before_and_after_a_swap(town, serve, swap_model):
    use_every_kind_of_route(town)
    town.table["worker"]["reload_seconds"] = 0.1
    town.create()
    server = serve(config=town.path)
    town.send(BAD)
    check_answers(town, server, [*inputs(seed=3), ODD])

    letters = [dict(each.headers()) for each in contents(town, town.stream.dead_topic)]
    assert [server.post(value).json for _, value in BAD] == [
        {"cause": each["paidan-cause"].decode(), "detail": each["paidan-detail"].decode()} for each in letters
    ]

    version = swap_model(server)
    check_answers(town, server, list(inputs(seed=4)))
    assert server.post(ODD[1]).json["model"] == version
