"""No model may be fitted on a row that it scores, or on a near-duplicate, whatever the order of the rows."""

from dataclasses import replace

import numpy as np
import pytest

from models.runtimes import Hardware
from models.store.folder import ModelFolder
from schemas.message import Message
from schemas.recipe import LinearSettings
from tests.support import toy
from training.cross_validation import predict_extra_folds, with_cross_validation
from training.data.folds import Folds
from training.data.shares import Labelled, TrainingData, split_rows
from training.data.split import Dataset
from training.job import Job
from training.members import fit_member
from training.members.ensemble import fit_folds
from training.members.linear_fitter import LinearFitter
from training.neural.fine_tuning import FineTuner
from training.recipes import load_recipe

LINEAR = {"kind": "linear", "c": 100}


@pytest.mark.parametrize("seed", range(20))
def test_each_row_is_held_out_once_and_all_but_its_folds_groups_are_fitted(seed):
    random = np.random.default_rng(seed)
    groups, count = random.integers(30, size=80), random.integers(1, 9)
    held_out, fitting = random.permutation(80)[: 4 * seed], random.integers(80, size=100)
    folds = Folds(groups, count, held_out=held_out, fitting=fitting)
    assert sorted(row for fold in folds for row in fold.held_out) == sorted(held_out)
    assert [fold.number for fold in folds] == list(range(len(set(groups[held_out] % count))))
    for fold in folds:
        assert fold.fitted.tolist() == [row for row in fitting if groups[row] not in groups[fold.held_out]]
    assert folds.predict(lambda fold: fold.held_out).tolist() == held_out.tolist()


@pytest.fixture
def shuffled_job(tmp_path):
    """Labels are random, and each row has a near-duplicate that is fit-only, so a leak would be rewarded.

    Returns the job and its representative rows. The rows, and each set of indices, are in random order.
    """
    rows = [Labelled(row["id"], Message(row["text"] * 2), row["label"]) for row in toy.rows(200, noise=1)]
    echoes = [Labelled(row.id, Message(f"{row.message.text}谢"), row.label) for row in rows]
    split = split_rows(TrainingData(rows, echoes), ModelFolder(tmp_path))
    random = np.random.default_rng(0)
    order = random.permutation(len(split.rows))

    def moved(indices):
        return random.permutation(order.argsort()[indices])

    shares = {name: moved(indices) for name, indices in split.shares.items()}
    split = replace(split, rows=split.rows[order], shares=shares, representative=moved(split.representative))

    def make(model, **settings):
        recipe = load_recipe(toy.recipe(tmp_path / "recipe.toml", model, **settings))
        return Job.of(split, recipe, Hardware("cpu"), tmp_path / "scratch"), split.representative

    return make


def accuracy(probabilities, targets):
    return (probabilities.argmax(axis=1) == targets).mean()


@pytest.mark.parametrize("cross_validates", [True, False])
def test_the_linear_member_scores_no_row_that_it_was_fitted_on(
    cross_validates, shuffled_job, tmp_path, monkeypatch
):
    job, representative = shuffled_job(LINEAR)
    expected = {*job.calibration_indices, *(representative if cross_validates else [])}
    if cross_validates:
        job = with_cross_validation(job, representative)
    assert set(job.calibration_indices) == expected
    prediction = fit_member(job.recipe.model, job, tmp_path / "model")
    assert accuracy(prediction.probabilities, job.calibration.targets) < 0.55

    # Each score must also come back to the row that it is for.
    monkeypatch.setattr(
        LinearFitter, "scores", lambda fitter, fold: np.eye(3)[fitter._targets[fold.held_out]]
    )
    assert (
        accuracy(fit_member(job.recipe.model, job, tmp_path / "model").probabilities, job.calibration.targets)
        == 1
    )


def test_held_out_labels_do_not_shape_the_topics_of_unlabelled_messages():
    messages, unlabelled = toy.messages(toy.rows(100)), toy.messages(toy.rows(100, seed=1))
    groups, targets = np.arange(100), np.arange(100) % 3
    fold = next(iter(Folds(groups)))
    relabelled = np.where(np.isin(groups, fold.held_out), 0, targets)
    before, after = (
        LinearFitter(LinearSettings(topics=3), Dataset(messages, each, groups), unlabelled, 3, 0).scores(fold)
        for each in (targets, relabelled)
    )
    np.testing.assert_array_equal(before, after)


def test_an_attention_head_scores_no_row_that_it_was_fitted_on(
    shuffled_job, tiny_encoder, tmp_path, monkeypatch
):
    job = with_cross_validation(*shuffled_job(toy.bert(tiny_encoder, head="attention", epochs=1)))
    fit, groups_of, scored = FineTuner.fit, {}, []

    def watched_fit(tuner, rows, *arguments):
        head = fit(tuner, rows, *arguments)
        groups_of[head] = set(job.fitting.groups[rows])
        return head

    def true_logits(tuner, head, rows):
        assert groups_of[head].isdisjoint(job.fitting.groups[rows])
        scored.extend(job.fitting_indices[rows])
        return np.eye(3)[job.fitting.targets[rows]]

    monkeypatch.setattr(FineTuner, "fit", watched_fit)
    monkeypatch.setattr(FineTuner, "logits", true_logits)
    prediction = fit_member(job.recipe.model, job, tmp_path / "model")
    assert len(groups_of) == 5
    assert sorted(scored) == sorted(job.calibration_indices)
    assert accuracy(prediction.probabilities, job.calibration.targets) == 1


@pytest.mark.parametrize("balance", [True, False])
def test_a_stacks_member_scores_no_row_that_it_was_fitted_on(balance, shuffled_job, tmp_path):
    job, _ = shuffled_job(LINEAR, balance=balance)
    _, out_of_fold = fit_folds(job.recipe.model, 3, job, tmp_path / "model")
    assert accuracy(out_of_fold, job.fitting.targets) < 0.45


def test_extra_folds_score_each_representative_row_and_none_that_they_were_fitted_on(shuffled_job, tmp_path):
    job, representative = shuffled_job(LINEAR, threshold_rows=1000)
    folds = predict_extra_folds(job, representative, tmp_path / "model")
    probabilities = np.concatenate([prediction.probabilities for prediction, _ in folds])
    assert len(probabilities) == len(representative) < len(job.fitting)
    assert accuracy(probabilities, job.rows.targets[np.concatenate([rows for _, rows in folds])]) < 0.45
