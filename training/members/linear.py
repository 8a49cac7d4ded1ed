"""Fits the `fast` member."""

from pathlib import Path

import numpy as np

from models.members.linear import Linear
from models.model import Prediction, Probabilities, softmax
from schemas.recipe import LinearSettings
from training.calibration.confidence import fit_pool
from training.data.folds import Folds
from training.data.split import Dataset
from training.job import Job
from training.members.scope import fit_scope
from training.members.svm import SvmFitter


def fit(settings: LinearSettings, job: Job, folder: Path) -> Prediction:
    # Fitting is cheap, so fold models score the calibration rows, and the served model learns from them too.
    calibration_only = np.setdiff1d(job.calibration_indices, job.fitting_indices)
    indices = np.concatenate([job.fitting_indices, calibration_only])
    rows, folds = job.rows[indices], job.calibration_folds(indices)
    fitter = SvmFitter(settings, rows, job.unlabelled.messages, len(job.labels), job.recipe.seed)
    scores = folds.predict(fitter.scores, len(job.labels))

    # A model that labels unlabelled messages must not see those rows, or they would leak through its labels.
    served = np.flatnonzero(np.isin(indices, indices if job.final else job.fitting_indices))
    scope, off_topic = None, np.zeros(len(rows), bool)
    if settings.off_topic_share:
        scope, off_topic = fit_scope(fitter.counts["all"][: len(rows)], rows.groups, settings.off_topic_share)
    Linear(*fitter.blocks(served), scope).save(folder)
    return Prediction.of(softmax(scores), "fast", off_topic[folds.held_out])


def predict_out_of_fold(rows: Dataset, labels: int) -> Probabilities:
    """Each row's calibrated probabilities, from a linear model with the default settings."""
    fitter = SvmFitter(LinearSettings(), rows, [], labels, seed=0)
    probabilities = softmax(Folds(rows.groups).predict(fitter.scores, labels))
    return fit_pool([probabilities], rows.targets)([probabilities])
