"""Canal's records through a real worker, from the input to a replay and a correction."""

import json

import msgspec
from msgspec.structs import replace

from schemas.corrections import correct
from tests.support import toy
from tests.support.learning import AIR, ROADS, arrivals, paidan, pool_of, send_corrections
from tests.support.traffic import contents, route_all, set_topic

TEXT = next(row["text"] for row in toy.rows(20, seed=1) if row["label"] == ROADS)


def canal(kind, *rows):
    return None, f'{{"id": 7, "type": "{kind}", "data": [{", ".join(rows)}]}}'.encode()


def dead_letters(town):
    letters = [dict(each.headers()) for each in contents(town, town.stream.dead_topic)]
    return [(each["paidan-id"].decode(), each["paidan-cause"].decode()) for each in letters]


def test_each_row_is_routed_corrected_and_replayed_on_its_own(town, tmp_path):
    rule = {"name": "hotline", "fields": {"via.line": ["12369"]}, "label": AIR}
    town.settings |= {"envelope": "canal", "status": True, "rules": [rule]}
    town.create()
    set_topic(town, town.stream.dead_topic, {"max.message.bytes": 2000})
    first_record = f"{town.stream.topic}:0:0"
    rows = {
        "ruled": f'{{"id": "ruled", "text": "{TEXT}", "via": {{"line": 12369}}}}',
        f"{first_record}:1": f'{{ "text":"{TEXT}",\t"fee": 1.50, "big": 123456789012345678901}}',
        "misnamed": f'{{"id": "misnamed", "subject": "{TEXT}"}}',
        f"{first_record}:3": f'{{"subject": "{TEXT}", "too_long_for_a_dead_letter": "{"x" * 3000}"}}',
    }
    _, corrected, *bad = rows
    ddl = (None, b'{"id": 8, "type": "ALTER", "isDdl": true, "data": null}')
    town.send([canal("INSERT", *rows.values()), canal("DELETE", rows["ruled"], rows[corrected]), ddl])
    worker = town.start_worker()
    town.wait_until_drained()

    routed = {record.id: record for _, record in arrivals(town)}
    assert {id: record.label for id, record in routed.items()} == {"ruled": AIR, corrected: ROADS}
    assert sorted(dead_letters(town)) == sorted((id, "no_text") for id in bad)
    assert sorted(each.key().decode() for each in contents(town, town.stream.status_topic)) == sorted(rows)
    assert worker.metric("paidan_skipped_total", reason="delete") == 2
    assert worker.metric("paidan_skipped_total", reason="no_message") == 1
    assert town.committed() == 3

    rewritten = msgspec.Raw(json.dumps(json.loads(rows[corrected])).encode())
    send_corrections(town, [correct(replace(routed[corrected], message=rewritten), "li", AIR)])
    town.wait_until_corrected()
    assert pool_of(town)["corrections"] == 1
    assert worker.stop() == 0

    town.settings["fields"] = {"title": "subject"}
    town.save()
    paidan(town, "replay")
    paidan(town, "send", toy.write(tmp_path / "rows.jsonl", [{"id": "sent", "text": TEXT}]))
    route_all(town)
    rows["sent"] = f'{{"id":"sent","text":"{TEXT}"}}'
    held = [(each.id, each.revision, bytes(each.message)) for _, each in arrivals(town) if not each.withdrawn]
    expected = [(id, 0, row.encode()) for id, row in rows.items()] + [
        (corrected, 1, rows[corrected].encode())
    ]
    assert sorted(held) == sorted(expected)
    assert len(dead_letters(town)) == len(bad)
