import random

import pytest

from models.classifier import Classifier
from schemas.message import Message
from schemas.recipe import LinearSettings, Recipe
from tests.support import toy
from tests.support.toy_papers import network

LINEAR = {"kind": "linear"}


@pytest.fixture(scope="module")
def fast(train_toy):
    return Classifier.open(train_toy(LINEAR))


def test_off_topic_text_goes_to_review_even_when_the_model_is_sure(fast):
    draw = random.Random(0)
    noise = "".join(chr(draw.randint(0x4E00, 0x9FA5)) for _ in range(40))
    shopping = "宝贝收到了，颜色很好看，穿着很舒服，快递司机也很快，坐公交穿正好，五星好评"
    for decision in fast.decide([Message(shopping, "公交司机"), Message(f"公交司机{noise}", "公交司机")]):
        assert decision.confidence >= fast.manifest.review_below
        assert (decision.review, decision.review_reason) == (True, "off_topic")


def test_few_real_messages_are_taken_for_off_topic(fast):
    decided = fast.decide(toy.messages(toy.rows(1000, seed=1)))
    assert sum(decision.review_reason == "off_topic" for decision in decided) < 30


def test_a_phone_number_and_an_address_do_not_make_a_message_off_topic(fast):
    signed = [
        Message(f"{m.text} 13912345678 li@example.org", m.title) for m in toy.messages(toy.rows(100, seed=1))
    ]
    assert sum(decision.review_reason == "off_topic" for decision in fast.decide(signed)) < 10


def test_the_off_topic_check_can_be_turned_off(train_toy):
    classifier = Classifier.open(train_toy(LINEAR | {"off_topic_share": 0}))
    assert not classifier.decide([Message("宝贝收到了，颜色很好看，公交司机", "公交司机")])[0].review


@pytest.mark.parametrize(("share", "is_checked"), [(0.015, True), (0, False)])
def test_a_recipe_with_no_linear_member_has_the_off_topic_check(train_toy, share, is_checked):
    classifier = Classifier.open(train_toy(network("fasttext", epochs=1), off_topic_share=share), "cpu")
    shopping, *real = classifier.decide(
        [Message("宝贝收到了，颜色很好看，穿着很舒服，五星好评"), *toy.messages(toy.rows(100, seed=1))]
    )
    assert (shopping.review_reason == "off_topic") == is_checked
    assert sum(decision.review_reason == "off_topic" for decision in real) < 10


def test_a_share_that_would_be_ignored_is_refused():
    with pytest.raises(ValueError, match="move off_topic_share into its table"):
        Recipe(LinearSettings(), off_topic_share=0)


def test_a_long_tail_trains_and_its_rare_departments_go_to_review(train_toy):
    draw = random.Random(0)

    def row(number):
        words = "".join(chr(0x5000 + 4 * number + draw.randrange(4)) for _ in range(12))
        return {"text": words + "".join(draw.choices(toy.FILLER, k=20)), "label": f"部门{number}"}

    rows = [row(number) for number in range(200) for _ in range(max(1, 150 // (number + 1)))]
    classifier = Classifier.open(train_toy(LINEAR, rows, target_accuracy=0.9))
    assert len(classifier.labels) == 200
    assert classifier.manifest.label_rows["部门199"] == 1
    common, rare = classifier.decide(toy.messages([row(0), row(29)]))
    assert (common.label, common.review) == ("部门0", False)
    assert (rare.label, rare.review_reason) == ("部门29", "little_evidence")
    assert "部门29" in classifier.manifest.unproven_labels


def test_many_labels_of_one_example_do_not_flatten_confidence(train_toy):
    lone = [{"text": chr(0x5000 + number) * 9, "label": f"部门{number}"} for number in range(100)]
    decided = Classifier.open(train_toy(LINEAR, toy.rows(200) + lone)).decide(
        toy.messages(toy.rows(50, seed=1))
    )
    assert min(decision.confidence for decision in decided) > 0.8


def test_copies_of_one_message_are_not_evidence(train_toy):
    flood = [{"text": "水库大坝出现裂缝，请尽快派人检查加固", "label": "水利"}] * 50
    assert Classifier.open(train_toy(LINEAR, toy.rows(200) + flood)).manifest.unproven_labels == ("水利",)


def test_traditional_characters_get_the_decision_of_simplified_ones(fast):
    traditional, simplified = fast.decide(
        [Message("請問領導，學校教師補課已經很久", "圖書"), Message("请问领导，学校教师补课已经很久", "图书")]
    )
    assert traditional == simplified
