import numpy as np
import pytest

from models.dispatch import DispatchRule, Hierarchy, Thresholds
from models.model import Prediction
from schemas.errors import PaidanError
from schemas.register import NO_REGISTER, Department, Register


def register(manual="", **parents):
    names = {*parents, *parents.values()}
    return Register(tuple(Department(name, parents.get(name), manual=name == manual) for name in names))


PARENTS = {"a": "ab", "b": "ab", "ab": "abc", "c": "abc"}
FAMILY = register(**PARENTS)


def decide(probabilities, review_below=0.9, register=NO_REGISTER, off_topic=False, **thresholds):
    rule = DispatchRule(Hierarchy("abcd", register), Thresholds(review_below, **thresholds))
    return rule.decisions(Prediction.of(np.array([probabilities]), off_topic=np.array([off_topic])))[0]


def outcome(*arguments, **settings):
    decision = decide(*arguments, **settings)
    assert decision.review == bool(decision.review_reason)
    return decision.label, decision.confidence, decision.review_reason


def test_candidates_are_ranked_and_review_starts_below_the_threshold():
    sure = decide([0.1, 0.7, 0.05, 0.15], 0.7)
    assert [(c.label, c.confidence) for c in sure.candidates] == [("b", 0.7), ("d", 0.15), ("a", 0.1)]
    assert (sure.label, sure.review) == ("b", False)
    assert outcome([0.69, 0.31, 0, 0], 0.7) == ("a", 0.69, "unsure")


def test_with_no_threshold_even_certainty_goes_to_review():
    assert decide([1.0, 0, 0, 0], None, FAMILY).review_reason == "unsure"


def test_a_nan_never_routes():
    with pytest.raises(PaidanError, match="not a number"):
        decide([np.nan] * 4)


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [
        ([0.92, 0.08, 0, 0], ("a", 0.92, None)),
        ([0.5, 0.45, 0.05, 0], ("ab", 0.95, None)),
        ([0.5, 0.2, 0.25, 0.05], ("abc", 0.95, None)),
        ([0.5, 0.2, 0.1, 0.2], ("a", 0.5, "unsure")),
    ],
)
def test_a_message_goes_to_the_lowest_unit_that_is_sure(probabilities, expected):
    assert outcome(probabilities, register=FAMILY) == expected
    assert decide(probabilities, register=FAMILY).candidates == decide(probabilities).candidates


def test_a_unit_with_too_few_rows_goes_to_its_parent():
    assert outcome([1.0, 0, 0, 0], register=FAMILY, unproven=("a",)) == ("ab", 1, None)
    assert outcome([1.0, 0, 0, 0], unproven=("a",)) == ("a", 1, "little_evidence")


def test_a_parent_with_rows_of_its_own_adds_them_to_its_units():
    assert outcome([0.3, 0.65, 0.05, 0], register=register(b="a")) == ("a", 0.95, None)


def test_nothing_goes_to_a_manual_parent_or_to_one_that_is_above_every_unit():
    assert outcome([0.5, 0.5, 0, 0], register=register("ab", **PARENTS)) == ("abc", 1, None)
    assert decide([0.25] * 4, register=register(**dict.fromkeys("abcd", "city"))).review


def test_a_stray_label_outside_the_citys_government_does_not_send_everything_there():
    city = register(**dict.fromkeys("abc", "city"))
    assert "city" not in Hierarchy("abcd", city, {"a": 90, "b": 70, "c": 40, "d": 5}).units
    assert "city" in Hierarchy("abcd", city, {"a": 90, "b": 70, "c": 40, "d": 100}).units


def test_an_off_topic_message_goes_to_no_parent():
    assert outcome([0.5, 0.5, 0, 0], register=FAMILY, off_topic=True) == ("a", 0.5, "off_topic")


def test_a_department_that_missed_the_target_has_its_own_threshold_and_reason():
    stricter = {"a": 0.98, "b": None}
    assert outcome([0.99, 0.01, 0, 0], stricter=stricter) == ("a", 0.99, None)
    assert outcome([0.95, 0.05, 0, 0], stricter=stricter) == ("a", 0.95, "under_target")
    assert outcome([0.6, 0.4, 0, 0], stricter=stricter) == ("a", 0.6, "unsure")
    assert outcome([0, 1.0, 0, 0], stricter=stricter) == ("b", 1, "under_target")
