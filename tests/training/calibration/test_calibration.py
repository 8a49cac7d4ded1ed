import numpy as np
import pytest

from models.model import softmax
from schemas.message import Decision
from training.calibration.confidence import fit_pool
from training.calibration.thresholds import escalation_share, review_threshold
from training.evaluation.metrics import score


def honest(rows, seed=0):
    """Probabilities, and labels really drawn from them."""
    random = np.random.default_rng(seed)
    probabilities = softmax(random.normal(size=(rows, 4)) * 6)
    return probabilities, (probabilities.cumsum(axis=1) < random.random((rows, 1))).sum(axis=1)


def test_overconfidence_is_undone():
    probabilities, targets = honest(4000)
    pool = fit_pool([softmax(2 * np.log(probabilities))], targets)
    assert pool.weights[0] == pytest.approx(0.5, abs=0.05)


def test_a_useless_member_gets_little_weight():
    (good, targets), (noise, _) = honest(4000), honest(4000, seed=1)
    weights = fit_pool([good, noise], targets, spread=0.25).weights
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


def test_escalation_stops_where_the_ensemble_stops_helping():
    sure = np.linspace(0.55, 0.999, 1000)
    first = np.stack([sure, 1 - sure], axis=1)
    full = np.where((np.arange(1000) < 300)[:, None], [0.01, 0.99], [0.999, 0.001])
    assert escalation_share(first, full, 0.95) == 0.3
    assert escalation_share(first, first, 0.95) == 0.2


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
