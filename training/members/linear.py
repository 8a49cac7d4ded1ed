"""Fits the `fast` member, and judges it on rows that its twins were not fitted on."""

from pathlib import Path

import numpy as np

from models.members.linear import Linear
from models.model import Prediction, Probabilities, softmax
from schemas.recipe import LinearSettings
from training.calibration.confidence import fit_pool
from training.data.split import Examples
from training.job import Job
from training.members.scope import fit_scope
from training.members.svm import SvmFitter


def fit(settings: LinearSettings, job: Job, folder: Path) -> Prediction:
    # Fitting is cheap, so a twin is judged and the calibration rows are not wasted.
    rows = job.fitting if job.cross_fits else job.fitting + job.calibration
    judged_at = job.judged_rows(rows)
    fitter = SvmFitter(settings, rows, job.unlabelled.messages, len(job.labels), job.recipe.seed)
    scores = np.zeros((len(job.calibration), len(job.labels)))
    for fitted, judged in job.twins(rows):
        scores[judged] = fitter.scores(fitted, judged_at[judged])

    # A model that labels unlabelled messages must not see those rows, or they would leak through its labels.
    final = np.arange(len(rows)) < (len(rows) if job.final else len(job.fitting))
    scope, excluded = None, np.zeros(len(rows), bool)
    if settings.off_topic_share:
        scope, excluded = fit_scope(fitter.counts["all"][: len(rows)], rows.groups, settings.off_topic_share)
    Linear(*fitter.blocks(final), scope).save(folder)
    return Prediction.of(softmax(scores), "fast", excluded[judged_at])


def out_of_fold(examples: Examples, labels: int, folds: int = 5) -> Probabilities:
    """Each row's calibrated probabilities, from a model that saw neither it nor its near-duplicates."""
    fitter = SvmFitter(LinearSettings(), examples, [], labels, seed=0)
    scores = np.zeros((len(examples), labels))
    for fold in np.unique(examples.groups % folds):
        judged = examples.groups % folds == fold
        scores[judged] = fitter.scores(~judged, np.flatnonzero(judged))
    opinion = softmax(scores)
    return fit_pool([opinion], examples.targets)([opinion])
