from types import SimpleNamespace

import numpy as np
import pytest

from models.combiners import Pool, Vote
from models.combiners.pool import put_first
from models.model import softmax
from schemas.recipe import EnsembleSettings, LinearSettings, Recipe
from training.calibration.confidence import fit_with_prior
from training.combiners import fit_combiner
from training.data.split import Dataset

# E3W, section 3. The members are ERNIE, ERNIE + DPCNN, EGC and Word2Vec + TextCNN.
EXPERTS = (1, 0, 2, 2, 3)


def saying(labels, count=5, sure=0.6):
    return np.where(np.arange(count) == np.array(labels)[..., None], sure, (1 - sure) / (count - 1))


def winner(votes, x=1, y=2, ties="best-class"):
    vote = Vote(EXPERTS, x, y, ties, Pool((0.25,) * 4))
    return vote([saying([label]) for label in votes]).argmax()


def fitted(combiner, opinions, targets, out_of_fold=(), fitting=()):
    def examples(targets):
        return Dataset([], np.array(targets), np.arange(len(targets)))

    job = SimpleNamespace(
        recipe=Recipe(LinearSettings()),
        labels=range(opinions[0].shape[1]),
        calibration=examples(targets),
        fitting=examples(fitting),
    )
    return fit_combiner(EnsembleSettings((), combiner), opinions, out_of_fold, job)


@pytest.mark.parametrize("ties", ["best-class", "first-label"])
def test_the_papers_worked_vote_gives_class_3_with_x_plus_y(ties):
    assert winner([0, 0, 3, 3], ties=ties) == 0  # both have X + Y, as the second member is best at 0
    assert winner([0, 2, 3, 3], ties=ties) == 3
    assert winner([2, 2, 3, 3], ties=ties) == 3  # X + Y against 2X


def test_under_the_first_tie_rule_the_smaller_label_wins():
    assert winner([0, 3, 0, 4], ties="first-label") == 0


def test_under_the_second_tie_rule_the_member_that_is_best_at_its_label_wins():
    assert winner([0, 3, 0, 4]) == 4
    assert winner([0, 2, 0, 4], y=1) == 0  # no tie, so no rule


def test_a_lone_expert_wins_only_when_y_is_large_and_confidence_shows_the_doubt():
    assert winner([0, 0, 0, 4], y=3) == 0
    assert winner([2, 2, 0, 4], y=3) == 4
    opinions = [saying([label]) for label in (2, 2, 0, 4)]
    assert Vote(EXPERTS, 1, 3, "best-class", Pool((0.25,) * 4))(opinions).max() < 0.25


def test_validation_finds_each_members_best_classes_and_the_weights():
    targets = np.tile([0, 1, 2], 20)
    # The first member alone knows label 2. Three others outvote it while Y is under 3X.
    first, other = np.array([1, 0, 2])[targets], np.array([0, 1, 3])[targets]
    opinions = [saying(first, 4), *[saying(other, 4)] * 3]
    vote = fitted("vote", opinions, targets)
    assert (vote.experts, vote.x, vote.y) == ((1, 1, 0, 0), 1, 3)
    assert (vote(opinions).argmax(axis=1) == targets).all()


@pytest.mark.parametrize("labels", [2, 3, 10])
def test_any_label_can_be_put_first_without_raising_its_confidence(labels):
    random = np.random.default_rng(0)
    given, winners = (
        softmax(random.normal(0, 20, (500, labels)) * random.random((500, 1))),
        random.integers(labels, size=500),
    )
    result = put_first(given, winners)
    assert (result.argmax(axis=1) == winners).all() and (result >= 0).all()
    np.testing.assert_allclose(result.sum(axis=1), 1)
    np.testing.assert_allclose(result.max(axis=1), given[range(500), winners].clip(1 / labels), atol=1e-3)


def test_on_a_few_hundred_rows_a_pool_all_but_ignores_a_member_that_adds_nothing():
    random = np.random.default_rng(0)
    targets = random.integers(9, size=5_300)
    evidence = 3.3 * np.eye(9)[targets] + random.normal(size=(5_300, 9))
    strong = softmax(3.3 * evidence)
    weak = softmax(2.3 * (evidence + random.normal(0, 0.66, (5_300, 9))))
    pool = fitted("pool", [strong[:300], weak[:300]], targets[:300])
    accuracy = [
        (each.argmax(axis=1) == targets)[300:].mean() for each in (strong, weak, pool([strong, weak]))
    ]
    assert accuracy[1] < accuracy[0] - 0.05
    assert accuracy[2] > accuracy[0] - 0.004


def test_the_stack_learns_what_no_pool_can():
    def rows(seed):
        first, second = np.random.default_rng(seed).integers(2, size=(2, 700))
        return [saying(first, 2, 0.8), saying(second, 2, 0.8)], first ^ second

    opinions, targets = rows(2)
    assert (fitted("stack", *rows(0), *rows(1))(opinions).argmax(axis=1) == targets).all()
    assert (fitted("pool", *rows(0))(opinions).argmax(axis=1) == targets).mean() < 0.8


def test_a_balanced_member_keeps_its_labels_and_its_confidence_allows_for_their_rarity():
    random = np.random.default_rng(0)
    targets = (random.random(20_000) < 0.1).astype(int)
    evidence = random.normal(2 * targets - 1)  # so its log-odds under equal shares are twice this
    opinion = softmax(np.stack([-evidence, evidence], axis=1))
    calibrated = fit_with_prior(opinion, targets, targets)([opinion])
    assert (calibrated.argmax(axis=1) == opinion.argmax(axis=1)).all()
    assert targets[opinion[:, 1] > 0.9].mean() < 0.8
    sure = calibrated[:, 1] > 0.6
    assert calibrated[sure, 1].mean() == pytest.approx(targets[sure].mean(), abs=0.04)
