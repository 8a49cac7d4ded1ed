import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score

from schemas.message import Candidate, Decision
from training.evaluation.metrics import score, wilson


def decided(ranking, confidence=0.9, reason=None):
    candidates = tuple(Candidate(label, confidence) for label in ranking)
    return Decision(ranking[0], confidence, bool(reason), candidates, "fast", review_reason=reason)


@pytest.mark.parametrize(("hits", "rows"), [(0, 5), (8, 10), (1400, 1521), (3, 3)])
def test_the_interval_is_wilsons(hits, rows):
    assert wilson(hits, rows) == pytest.approx(binomtest(hits, rows).proportion_ci(method="wilson"), abs=1e-4)


def test_top_three_specificity_and_reasons_of_a_worked_example():
    metrics = score([decided("abc"), decided("acb"), decided("abc", reason="unsure"), decided("bac")], "abdb")
    assert metrics.top3_accuracy == 0.75
    assert {label: each.specificity for label, each in metrics.labels.items()} == pytest.approx(
        {"a": 1 / 3, "b": 1, "d": 1}
    )
    assert metrics.review_reasons == {"unsure": 1}
    assert score([decided("a")], "a").labels["a"].specificity is None


def test_hindsight_never_splits_a_tie_or_dispatches_what_is_held_back_for_another_reason():
    decisions = [
        *[decided("a", 0.99)] * 40,
        *[decided("a", 0.8, "unsure")] * 19,
        decided("b", 0.8, "unsure"),
        *[decided("a", 0.6, "unsure")] * 18,
        *[decided("b", 0.6, "unsure")] * 2,
        *[decided("a", 1.0, "off_topic")] * 20,
    ]
    assert score(decisions, "a" * 100).hindsight_share == {"0.95": 0.8, "0.97": 0.6, "0.99": 0.4}
    assert set(score([decided("b")], "a").hindsight_share.values()) == {0}


def test_the_macro_f1_interval_is_as_wide_as_its_spread_over_samples():
    random, labels = np.random.default_rng(0), list("abcd")

    def sample():
        truth = random.choice(labels, 400, p=[0.6, 0.2, 0.1, 0.1])
        return truth.tolist(), np.where(random.random(400) < 0.8, truth, random.choice(labels, 400)).tolist()

    spread = np.std([f1_score(*sample(), average="macro") for _ in range(100)])
    truth, chosen = sample()
    low, high = score([decided(label) for label in chosen], truth).intervals["macro_f1"]
    assert (low + high) / 2 == pytest.approx(f1_score(truth, chosen, average="macro"))
    assert high - low == pytest.approx(2 * 1.96 * spread, rel=0.25)
