"""Routing, with no broker and no model."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.naming import Naming
from schemas.config.stream import Stream
from schemas.errors import PaidanError
from schemas.inputs import decode_input
from schemas.message import Candidate, Decision, Phrase
from schemas.records import encode, routed_record
from schemas.register import Department, Register
from worker.stream.routing import Router

LABELS = ("交通", "环保", "城建")
ROUTES = {"交通": "transport", "环保": "environment", "城建": "construction"}
PHRASES = (Phrase("路灯", 1.5),)
GAS = {"name": "gas", "keywords": ["燃气泄漏", "lng"], "copy_to": "emergency"}
DISTRICTS = {"field": "district", "topics": {"东区": "transport.east", "430102": "transport.west"}}
BY_DISTRICT = {"routes": {"环保": "environment", "城建": "construction"}}


def route(fields, *, confidences=(0.5, 0.3, 0.2), review=False, label="交通", units=(), **stream):
    found = decode_input(json.dumps({"text": "路灯不亮"} | fields).encode())
    ranked = [label, *(other for other in LABELS if other != label)]
    candidates, reason = tuple(map(Candidate, ranked, confidences)), "off_topic" if review else None
    decision = Decision(label, confidences[0], review, candidates, "fast", None, reason, PHRASES)
    stream, register = Stream(**{"topic": "in", "model": "m", "routes": ROUTES} | stream), Register(units)
    router = Router("messages", stream, LABELS, register)
    decision = Naming(LABELS, register, stream.rename).renamed(decision)
    return router.route(routed_record("messages", "1", decision, "v", found.raw), found.message)


def topics(routed):
    return [topic for topic, _ in routed]


def test_a_sure_message_goes_to_its_department_and_an_unsure_one_to_review():
    assert topics(route({})) == ["transport"]
    assert topics(route({}, review=True)) == ["in.review"]


def test_keywords_are_sought_in_the_words_and_not_in_their_markup():
    assert topics(route({"text": "<b>燃气</b>泄\u200b漏"}, rules=[GAS])) == ["transport", "emergency"]
    assert topics(route({"text": '<p class="lng">路灯不亮</p>'}, rules=[GAS])) == ["transport"]


def test_a_label_routed_to_review_is_marked_for_review():
    ((_, record),) = route({}, routes=ROUTES | {"交通": "in.review"})
    assert record.review and record.review_reason is None


def test_a_renamed_label_needs_a_route_under_its_new_name():
    with pytest.raises(PaidanError, match="No route for 交管"):
        route({}, rename={"交通": "交管"})
    with pytest.raises(PaidanError, match="names 交同, but the model's labels are"):
        route({}, rename={"交同": "交通"})
    ((topic, record),) = route({}, rename={"交通": "交管"}, routes=ROUTES | {"交管": "police"})
    assert (topic, record.label, record.candidates[0].label) == ("police", "交管", "交管")


def test_merged_labels_pool_their_confidence():
    ((topic, record),) = route({}, rename={"交通": "城建"})
    assert (topic, record.confidence) == ("construction", 0.7)
    assert record.candidates == (Candidate("城建", 0.7), Candidate("环保", 0.3))


def test_a_merge_that_changes_the_winner_goes_to_review():
    ((topic, record),) = route({}, confidences=(0.4, 0.3, 0.3), rename={"环保": "城建"})
    assert (topic, record.label) == ("in.review", "城建")
    assert record.review_reason is None


def test_a_unit_with_no_route_takes_the_nearest_above_it():
    units = (
        Department("交通", "交管"),
        Department("交管", "公安"),
        Department("公安", "城建"),
        Department("城建"),
    )
    routes = {"环保": "environment", "城建": "construction"}
    assert topics(route({}, units=units, routes=routes)) == ["construction"]
    assert topics(route({}, units=units, routes=routes | {"公安": "police"})) == ["police"]
    by_field = {"routes": routes, "routes_by_field": {"公安": DISTRICTS}}
    assert topics(route({"district": "东区"}, units=units, **by_field)) == ["transport.east"]


def test_a_renamed_unit_keeps_its_route_and_its_rules():
    units, rule = (
        (Department("交管", aliases=("交通",)),),
        {"name": "a", "keywords": ["路灯"], "label": "交通"},
    )
    ((topic, record),) = route({}, label="环保", units=units, rules=[rule])
    assert (topic, record.label) == ("transport", "交管")


def test_units_that_merge_under_a_new_name_need_one_route():
    units = (Department("城管", "城建", aliases=("交通", "环保")), Department("城建"))
    with pytest.raises(PaidanError, match="No route for 城管"):
        route({}, units=units)
    assert topics(route({}, label="城管", units=units, routes=ROUTES | {"环保": "transport"})) == [
        "transport"
    ]


@pytest.mark.parametrize("fields", [{"text": "楼道燃气泄漏"}, {"title": "LNG站"}, {"text": "ＬＮＧ站"}])
def test_a_copy_goes_out_even_when_the_model_is_unsure(fields):
    (first, message), (second, copy) = route(fields, review=True, rules=[GAS, GAS | {"name": "again"}])
    assert (first, message.copy, message.decided_by) == ("in.review", False, "fast")
    assert (second, copy.copy, copy.decided_by, copy.rule) == ("emergency", True, "rule", "gas")
    assert (message.sent_to, copy.sent_to) == (first, second)
    assert (
        (message.review_reason, message.phrases)
        == (copy.review_reason, copy.phrases)
        == ("off_topic", PHRASES)
    )


def test_keywords_are_not_patterns_and_are_not_sought_in_other_fields():
    assert topics(route({"address": "燃气泄漏"}, rules=[GAS | {"keywords": ["燃气泄漏", ".*"]}])) == [
        "transport"
    ]


def test_the_first_matching_rule_overrides_the_model():
    rules = [
        {"name": "both", "keywords": ["路灯"], "fields": {"channel": ["hotline"]}, "label": "环保"},
        {"name": "lamps", "keywords": ["路灯"], "label": "城建"},
    ]
    ((topic, record),) = route({"channel": "hotline"}, review=True, rules=rules)
    assert (topic, record.label, record.review, record.decided_by) == ("environment", "环保", False, "rule")
    assert (record.review_reason, record.phrases) == (None, ())
    assert topics(route({"channel": "web"}, rules=rules)) == ["construction"]
    assert topics(route({"channel": "hotline", "text": "公交"}, rules=rules)) == ["transport"]


@pytest.mark.parametrize(
    ("district", "topic"),
    [
        ("东区 ", "transport.east"),
        (430102, "transport.west"),
        ("payroll", None),
        (["东区"], None),
        (None, None),
    ],
)
def test_a_field_chooses_among_the_listed_topics_only(district, topic):
    for otherwise in (None, "transport"):
        by_field = {"交通": DISTRICTS | {"otherwise": otherwise}}
        routed = route({"district": district}, **BY_DISTRICT, routes_by_field=by_field)
        assert topics(routed) == [topic or otherwise or "in.review"]


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(
    fields=st.fixed_dictionaries(
        {"title": st.sampled_from(["", "燃气泄漏", "噪音"]) | st.text()},
        optional={"district": st.sampled_from(["东区", "in.dead", "\ud83d", 430102, {}]) | st.text()},
    ),
    label=st.sampled_from(LABELS),
    review=st.booleans(),
)
def test_every_message_has_one_home_among_the_configured_topics(fields, label, review):
    rules = [GAS, {"name": "noise", "keywords": ["噪音"], "label": "环保", "copy_to": "environment"}]
    stream = BY_DISTRICT | {"routes_by_field": {"交通": DISTRICTS}, "rules": rules}
    live = route(fields, label=label, review=review, **stream)
    assert [record.copy for _, record in live] == [False] + [True] * (len(live) - 1)
    assert len(set(topics(live))) == len(live)
    assert set(topics(live)) <= set(Stream(topic="in", model="m", **stream).output_topics[:-1])
    assert (live[0][0] == "in.review") == live[0][1].review
    assert all(json.loads(encode(record))["message"] == {"text": "路灯不亮"} | fields for _, record in live)

    shadow = route(fields, label=label, review=review, shadow=True, **stream)
    assert set(topics(shadow)) == {"in.shadow"}
    assert [record.shadow_of for _, record in shadow] == topics(live)
