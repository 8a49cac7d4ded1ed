import random

import numpy as np
import pytest

from models.classifier import Classifier
from models.phrases import split_phrases, without
from schemas.message import Message
from tests.support import toy


@pytest.fixture(scope="module")
def explaining(toy_cascade):
    return Classifier.open(toy_cascade, "cpu", why=True)


def test_removing_the_phrases_lowers_confidence_more_than_removing_others(explaining):
    def confidence(message, label):
        return explaining.model.predict([message]).probabilities[0, explaining.labels.index(label)]

    draw = random.Random(0)
    messages = toy.messages(toy.rows(60, seed=1))
    falls = []
    for message, decision in zip(messages, explaining.decide(messages), strict=True):
        telling = [phrase.text for phrase in decision.phrases]
        others = [phrase for phrase in split_phrases(message) if phrase not in telling]
        if len(others) >= len(telling):
            removed = telling, draw.sample(others, len(telling))
            falls.append(
                [decision.confidence - confidence(without(message, gone), decision.label) for gone in removed]
            )
    assert len(falls) > 30
    without_telling, without_others = np.array(falls).T
    assert np.mean(without_telling > without_others) > 0.95
    assert without_telling.mean() > without_others.mean() + 0.3


def test_the_one_telling_clause_is_found_among_a_thousand(explaining):
    draw = random.Random(0)
    clauses = ["".join(draw.choices(toy.FILLER, k=8)) for _ in range(1000)]
    clauses[777] = "工厂排放污水废气"
    assert explaining.phrases(Message("，".join(clauses)), "环境保护")[0].text == "工厂排放污水废气"


def test_phrases_are_the_citizens_own_characters():
    message = Message("Ａ市ＫＴＶ噪音，很吵！The bus doesn't stop at our school any more.", "汙水 很吵")
    assert split_phrases(message) == [
        "汙水",
        "很吵",
        "Ａ市ＫＴＶ噪音",
        "The bus doesn't stop at",
        "our school any more",
    ]


def test_phrases_come_only_on_request_and_only_for_a_known_label(toy_cascade, explaining):
    message = Message("公交司机，谢谢大家")
    assert Classifier.open(toy_cascade, "cpu").decide([message])[0].phrases == ()
    assert explaining.phrases(message, "交通运输")[0].text == "公交司机"
    assert explaining.phrases(message, "水利") == ()
    assert explaining.phrases(Message("？"), "交通运输") == ()
