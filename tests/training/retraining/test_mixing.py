from collections import Counter

from msgspec.structs import replace

from schemas.config.sidecar import Learning
from schemas.config.stream import Stream
from schemas.routes import Routes
from tests.support import toy
from tests.support.learning import AIR, HEALTH, ROADS, SCHOOLS, health_rows, stored
from training.retraining.mixing import mix

ORIGINALS = stored(toy.rows(30), "file")


def mixed(people=(), pool=(), routed=(*toy.TOPICS,), trusted=lambda *_: True, **settings):
    routes = Routes(Stream(topic="in", model="m", routes=dict.fromkeys(routed, "dept")))
    return mix(ORIGINALS, people, pool, routes, trusted, Learning(**settings))


def test_the_latest_correction_replaces_a_stored_rows_label_whatever_its_id():
    row = next(row for row in ORIGINALS if row.label == ROADS)
    people = [
        replace(row, id="portal-2", origin="correction", label=SCHOOLS, time=2),
        replace(row, id="portal-1", origin="correction", label=AIR, time=1),
    ]
    assert [each for each in mixed(people).lasting if each.message == row.message] == [
        replace(row, label=SCHOOLS)
    ]


def test_a_shared_id_alone_relabels_nothing():
    (other,) = stored(toy.rows(1, seed=8), "correction", id=ORIGINALS[0].id)
    assert mixed([other]).lasting == [*ORIGINALS, other]


def test_a_person_beats_a_prediction_of_the_message_and_of_its_near_duplicates():
    (said,) = stored([max(toy.rows(20, seed=3), key=lambda row: len(row["text"]))], "correction", label=AIR)
    same = replace(said, origin="prediction", label=ROADS, time=said.time + 1)
    twin = replace(same, id="twin", message=replace(same.message, text=same.message.text + "啊"))
    assert mixed(pool=[twin]).pooled == [twin]
    assert mixed([said], [same, twin]).pooled == []


def test_a_message_closed_as_spam_teaches_nothing():
    (guess,) = stored(toy.rows(1, seed=4), "prediction")
    found = mixed([replace(guess, origin="correction", label=None)], [guess])
    assert (found.lasting, found.pooled) == (ORIGINALS, [])


def test_predictions_never_outnumber_peoples_labels():
    found = mixed(pool=stored(toy.rows(300, seed=2), "prediction"))
    assert Counter(row.label for row in found.pooled) == Counter(row.label for row in ORIGINALS)


def test_an_audit_that_was_also_corrected_stays_an_audit_with_the_later_label():
    (audit,) = stored(toy.rows(1, seed=5), "audit", label=AIR, time=1)
    found = mixed([audit, replace(audit, origin="correction", label=ROADS, time=2)])
    assert found.lasting[len(ORIGINALS) :] == [replace(audit, label=ROADS)]


def test_a_new_label_needs_a_route_and_enough_rows():
    people, routed = stored(health_rows(10, seed=6), "correction"), (*toy.TOPICS, HEALTH)
    assert "until it has a route" in str(mixed(people).notes[0])
    assert "until there are 10" in str(mixed(people[:9], routed=routed).notes[0])
    assert mixed(people).lasting == mixed(people[:9], routed=routed).lasting == ORIGINALS
    assert len(mixed(people, routed=routed).lasting) == len(ORIGINALS) + 10
