import numpy as np

from schemas.config.sidecar import Gate
from schemas.message import Message
from schemas.stored import StoredRow
from training.retraining.gate import Answers, judge

TRUTH = ["a"] * 500 + ["b"] * 480 + ["c"] * 20


def rows(truth=TRUTH, origin="file"):
    return [
        StoredRow(id=str(n), message=Message(f"text {n}"), label=label, origin=origin)
        for n, label in enumerate(truth)
    ]


def answers(version, wrong=(), reviewed=(), says=None, labels="abc", target=0.95, truth=TRUTH, to_parent=()):
    predicted = [says or "ba"[label != "a"] if n in wrong else label for n, label in enumerate(truth)]
    dispatched = np.array([n not in reviewed for n in range(len(truth))])
    right = [n not in wrong or n in to_parent for n in range(len(truth))]
    return Answers(version, frozenset(labels), target, np.array(predicted), dispatched, dispatched & right)


def verdict(candidate, current=None, earlier=(), judged=None):
    return judge(judged or rows(), candidate, current or answers("now"), earlier, Gate())


def spread(count):
    """Rows of a and b in turn."""
    return {n // 2 + 500 * (n % 2) for n in range(count)}


def test_an_equal_candidate_passes_though_its_mistakes_differ():
    found = verdict(answers("new", wrong=range(20)), answers("now", wrong=range(20, 40)))
    assert (found.refusals, found.doubts) == ([], [])
    (comparison,) = found.comparisons
    assert (comparison.lost, comparison.gained, comparison.after.accuracy) == (20, 20, 0.98)
    assert [mistake.id for mistake in comparison.newly_wrong] == list(map(str, range(20)))


def test_lower_accuracy_is_refused_with_the_figures():
    (reason, *_) = verdict(answers("new", wrong=spread(11))).refusals
    assert "Accuracy is 98.9%, against 100.0% for now (current): 11 rows lost" in str(reason)


def test_a_loss_that_chance_could_explain_is_left_to_a_person():
    truth = ["a", "b"] * 65

    def objections(lost, gained):
        candidate = answers("new", wrong=range(lost), truth=truth)
        current = answers("now", wrong=range(100, 100 + gained), truth=truth)
        found = verdict(candidate, current, judged=rows(truth))
        return len(found.refusals), len(found.doubts)

    assert objections(lost=3, gained=2) == (0, 0)
    assert objections(lost=2, gained=0) == objections(lost=6, gained=3) == (0, 1)
    assert objections(lost=5, gained=0) == objections(lost=10, gained=3) == (1, 0)


def test_small_losses_cannot_add_up():
    candidate, current = answers("v3", wrong=spread(16)), answers("v2", wrong=spread(8))
    assert not verdict(candidate, current).refusals
    reasons = verdict(candidate, current, [answers("v0", wrong=spread(30)), answers("v1")]).refusals
    assert "for v1 (the best earlier version)" in str(reasons[0])


def test_a_lower_dispatch_share_is_refused():
    assert not verdict(answers("new", reviewed=range(20))).refusals
    (reason,) = verdict(answers("new", reviewed=range(21))).refusals
    assert "dispatches 97.9%, against 100.0%" in str(reason)


def test_dispatching_by_missing_the_target_sets_no_standard():
    wrong = spread(120)
    assert not verdict(answers("new", wrong, reviewed=wrong), answers("now", wrong)).refusals


def test_dispatching_rightly_to_parents_does_set_one():
    wrong = spread(120)
    assert verdict(answers("new", wrong, reviewed=wrong), answers("now", wrong, to_parent=wrong)).refusals


def test_one_department_cannot_pay_for_the_others():
    (reason,) = verdict(answers("new", wrong=range(980, 986)), answers("now", wrong=range(30))).refusals
    assert "14 of 20 rows of c, against 20" in str(reason)


def test_a_department_too_small_for_a_sign_test_cannot_vanish():
    truth = ["a"] * 997 + ["c"] * 3
    candidate = answers("new", wrong=range(997, 1000), truth=truth)
    assert "0 of 3 rows of c" in str(
        verdict(candidate, answers("now", truth=truth), judged=rows(truth)).refusals[0]
    )


def test_a_dropped_label_is_refused():
    assert "no label c" in str(verdict(answers("new", labels="ab")).refusals[0])


def test_too_few_rows_leave_it_to_a_person():
    truth = TRUTH[:99]
    found = verdict(answers("new", truth=truth), answers("now", truth=truth), judged=rows(truth))
    assert not found.refusals
    assert "Only 99 labelled rows" in str(found.doubts[0])


def test_a_new_department_may_take_rows_that_were_labelled_before_it_existed():
    candidate = answers("new", wrong=range(100), says="d", labels="abcd")
    found = verdict(candidate)
    assert (found.refusals, found.doubts, found.comparisons[0].rows) == ([], [], 900)
    assert verdict(candidate, judged=rows(origin="audit")).refusals


def test_a_new_department_that_swallows_the_others_needs_a_person():
    found = verdict(answers("new", wrong=range(300), says="d", labels="abcd"))
    assert "takes 300 of 1000 rows" in str(found.doubts[0])
