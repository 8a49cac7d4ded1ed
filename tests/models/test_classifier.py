import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest

from models.classifier import Classifier
from schemas.message import Message
from tests.support import toy

AWKWARD = [
    Message(" \n\t"),
    Message("\u200b"),
    Message("", "公交司机"),
    Message("A市“KTV”噪音…"),
    Message("污水😀\ud83d"),
    Message("学校" * 255 + "好"),
    Message("学校" * 256 + "好"),
    Message("公交，" * 7000),
    Message("你好", "废气" * 5000),
]


@pytest.fixture(scope="module")
def everything_escalated(train_toy, tiny_encoder):
    model = toy.cascade(tiny_encoder, escalate=1.0)
    model["members"][1]["epochs"] = 1  # no test asks it to be right
    model["members"][1]["summariser"]["epochs"] = 3
    return Classifier.open(train_toy(model), "cpu")


def test_the_cascade_escalates_only_what_fast_is_unsure_of(toy_cascade):
    decided = Classifier.open(toy_cascade, "cpu").decide(toy.messages(toy.rows(200, seed=1)))
    escalated = [decision for decision in decided if decision.decided_by == "ensemble"]
    assert 0.1 < len(escalated) / len(decided) < 0.5
    assert all(decision.summary for decision in escalated)
    assert {(d.decided_by, d.summary) for d in decided if d not in escalated} == {("fast", None)}


def test_off_topic_text_is_not_escalated(toy_cascade):
    (decision,) = Classifier.open(toy_cascade, "cpu").decide([Message("宝贝收到了，五星好评")])
    assert decision.confidence < 0.9
    assert (decision.decided_by, decision.review_reason) == ("fast", "off_topic")


def test_the_summariser_never_sees_a_name(everything_escalated):
    ptr4bert = everything_escalated.model.model.members[1]
    asked = [Message(f"我叫{name}，公交班车没有人管了") for name in ("年日东", "[name]")]
    named, masked = ptr4bert.predict(asked).probabilities
    assert np.array_equal(named, masked)


def test_escalate_1_sends_every_message_through_ptr4bert(everything_escalated):
    decided = everything_escalated.decide(toy.messages(toy.rows(50, seed=1)))
    assert {decision.decided_by for decision in decided} == {"ensemble"}


def test_on_a_cpu_a_message_gets_the_same_bits_alone_and_beside_awkward_ones(everything_escalated):
    batch = [*toy.messages(toy.rows(20, seed=1)), *AWKWARD]
    together = everything_escalated.model.predict(batch)
    for row, message in enumerate(batch):
        alone = everything_escalated.model.predict([message])
        assert np.array_equal(alone.probabilities[0], together.probabilities[row])
        assert alone.summaries[0] == together.summaries[row]


def test_a_version_is_freed_without_the_garbage_collector(toy_cascade):
    classifier = Classifier.open(toy_cascade, "cpu")
    members = [weakref.ref(member) for member in classifier.model.model.members]
    gc.freeze()
    try:
        del classifier
        assert [member() for member in members] == [None, None]
    finally:
        gc.unfreeze()


def test_an_empty_batch_decides_nothing(everything_escalated):
    assert everything_escalated.decide([]) == []


def test_serving_on_a_cpu_imports_neither_torch_nor_transformers(toy_cascade):
    code = f"""
import pathlib, sys
from models.classifier import Classifier
Classifier.open(pathlib.Path({str(toy_cascade)!r}), "cpu").warm()
print(sorted({{"torch", "transformers", "onnxruntime"}} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "['onnxruntime']"
