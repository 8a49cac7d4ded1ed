import numpy as np
import pytest

from models.dispatch import DispatchRule, Hierarchy, Thresholds
from models.model import Prediction, softmax
from schemas.message import Decision
from schemas.register import NO_REGISTER, Department, Register
from training.calibration.confidence import fit_pool
from training.calibration.escalation import escalation_share
from training.calibration.held_out import HeldOut
from training.calibration.thresholds import fit_thresholds, unproven_units
from training.evaluation.metrics import score

FAMILY = Register((Department("top"), Department("ab", "top"), *map(Department, "abc", ["ab", "ab", "top"])))


def honest(rows, seed=0):
    """Probabilities, and labels really drawn from them."""
    random = np.random.default_rng(seed)
    probabilities = softmax(random.normal(size=(rows, 4)) * 6)
    return probabilities, (probabilities.cumsum(axis=1) < random.random((rows, 1))).sum(axis=1)


def thresholds(probabilities, targets, target=0.95, register=NO_REGISTER):
    hierarchy = Hierarchy("abcd"[: probabilities.shape[1]], register)
    rows = HeldOut.of([Prediction.of(probabilities)], targets, hierarchy)
    return fit_thresholds(rows, hierarchy.units, (), target)


def review_threshold(probabilities, targets, target):
    return thresholds(probabilities, targets, target).review_below


def test_overconfidence_is_undone():
    probabilities, targets = honest(4000)
    pool = fit_pool([softmax(2 * np.log(probabilities))], targets)
    assert pool.weights[0] == pytest.approx(0.5, abs=0.05)


def test_a_few_rows_that_a_member_rules_out_do_not_cost_it_its_weight():
    probabilities, targets = honest(4000)
    ruled_out = probabilities.copy()
    ruled_out[np.arange(20), targets[:20]] = 0  # as when a fold has no row of their label
    weights = fit_pool([ruled_out, softmax(np.log(probabilities) + np.log(honest(4000, 1)[0]) / 6)], targets)
    assert weights.weights[0] > 0.8


def test_a_useless_member_gets_little_weight():
    (good, targets), (noise, _) = honest(4000), honest(4000, seed=1)
    weights = fit_pool([good, noise], targets).weights
    assert weights[0] > 0.8 > 0.1 > weights[1]


def test_dispatch_meets_the_target_on_new_rows_in_most_trainings():
    probabilities, targets = honest(50_000, seed=1000)
    correct, confidence = probabilities.argmax(axis=1) == targets, probabilities.max(axis=1)
    dispatched = [confidence >= review_threshold(*honest(600, seed), 0.95) for seed in range(100)]
    assert np.mean([correct[chosen].mean() >= 0.95 for chosen in dispatched]) >= 0.8
    assert np.mean(dispatched) > 0.5


@pytest.mark.parametrize("rows", [0, 10])
def test_a_few_right_answers_prove_nothing(rows):
    assert review_threshold(np.tile([0.99, 0.01], (rows, 1)), np.zeros(rows, int), 0.95) is None


def test_a_model_that_was_always_sure_and_right_dispatches_from_the_target():
    assert review_threshold(np.tile([0.9999, 0.0001], (400, 1)), np.zeros(400, int), 0.95) == 0.95


def test_rows_of_equal_confidence_pass_or_fail_together():
    targets = np.array([0] * 200 + [1] * 200)
    assert review_threshold(np.tile([0.9, 0.1], (400, 1)), targets, 0.95) is None


def test_no_target_dispatches_at_a_confidence_under_one_half():
    assert review_threshold(np.tile([0.4, 0.3, 0.3], (400, 1)), np.zeros(400, int), 0.95) is None
    assert review_threshold(np.tile([0.9, 0.1], (400, 1)), np.zeros(400, int), 0.3) == 0.5


def test_the_curve_that_thresholds_are_read_from_is_what_serving_does_with_parents():
    probabilities, targets = honest(500)
    prediction = Prediction.of(probabilities, off_topic=np.arange(500) % 50 == 0)
    hierarchy = Hierarchy("abcd", FAMILY)
    loosest = Thresholds(0.5, unproven=("b",), stricter={"c": 0.9})
    curve = HeldOut.of([prediction], targets, hierarchy).curve(loosest.of(hierarchy.units))
    for point in range(0, len(curve.rows), 20):
        least = curve.confidence[point]
        rule = DispatchRule(hierarchy, Thresholds(least, ("b",), {"c": max(0.9, least)}))
        metrics = score(rule.decisions(prediction), ["abcd"[target] for target in targets], FAMILY)
        assert metrics.auto_share == pytest.approx(curve.share[point])
        assert metrics.auto_accuracy == pytest.approx(curve.accuracy[point])


def test_two_units_that_cannot_be_told_apart_meet_the_target_at_their_parent():
    probabilities, targets = np.tile([0.55, 0.44, 0.01, 0], (400, 1)), np.arange(400) % 2
    assert thresholds(probabilities, targets).review_below is None
    assert thresholds(probabilities, targets, register=FAMILY).review_below == 0.99


def test_a_parent_has_the_evidence_of_all_its_units():
    targets = np.repeat([0, 1, 2, 3], [6, 6, 9, 10])
    assert unproven_units(targets, np.arange(31), Hierarchy("abcd", FAMILY)) == ("a", "b", "c")


@pytest.mark.parametrize("rows_of_b", [100, 2000])  # with 2,000, no threshold serves both departments
def test_a_department_that_is_clearly_under_the_target_is_held_back(rows_of_b):
    probabilities = np.repeat([[0.98, 0.02], [0.02, 0.98]], [2000, rows_of_b], axis=0)
    targets = probabilities.argmax(axis=1)
    targets[2000::4] = 0
    assert thresholds(probabilities, targets) == Thresholds(0.95, stricter={"b": None})


def test_such_a_department_keeps_the_dispatches_that_do_meet_the_target():
    probabilities = np.repeat([[0.9, 0.1], [0.01, 0.99], [0.1, 0.9]], [4000, 200, 100], axis=0)
    targets = np.repeat([0, 1, 0], [4000, 250, 50])
    assert thresholds(probabilities, targets) == Thresholds(0.9, stricter={"b": 0.99})


def test_a_department_that_is_under_the_target_by_chance_is_not():
    probabilities = np.repeat([[0.9, 0.1], [0.1, 0.9]], [2000, 30], axis=0)
    assert not thresholds(probabilities, np.repeat([0, 1, 0], [2000, 27, 3])).stricter


def test_escalation_stops_where_the_ensemble_stops_helping():
    sure = np.linspace(0.55, 0.999, 1000)
    first = np.stack([sure, 1 - sure], axis=1)
    full = np.where((np.arange(1000) < 300)[:, None], [0.01, 0.99], [0.999, 0.001])
    assert escalation_share(first, full, full.argmax(axis=1), 0.95) == 0.3
    assert escalation_share(first, first, first.argmax(axis=1), 0.95) == 0.2


def test_more_is_escalated_where_the_labels_show_that_both_tiers_are_flattered():
    sure = np.linspace(0.96, 0.99, 4000)
    wrong = (np.arange(4000) < 2000) & (np.arange(4000) % 3 == 0)
    first = np.stack([sure, 1 - sure], axis=1)
    full = np.where(wrong[:, None], [0.955, 0.045], first)  # it only ranks the mistakes last
    assert escalation_share(first, full, np.zeros(4000, int), 0.95) == 0.01
    assert escalation_share(first, full, wrong.astype(int), 0.95) > 0.3


def test_metrics_of_a_worked_example():
    decided = [
        ("a", 1.0, False, "fast"),
        ("a", 1.0, False, "fast"),
        ("b", 0.5, True, "ensemble"),
        ("b", 0.5, False, "fast"),
    ]
    metrics = score([Decision(label, sure, review, (), by) for label, sure, review, by in decided], "aabc")
    assert (metrics.accuracy, metrics.auto_share, metrics.escalated_share) == (0.75, 0.75, 0.25)
    assert metrics.auto_accuracy == pytest.approx(2 / 3)
    assert metrics.macro_f1 == pytest.approx((1 + 2 / 3 + 0) / 3)
    assert metrics.calibration_error == 0
