"""Fits the `fast` member."""

from pathlib import Path

import numpy as np
from msgspec.structs import replace

from models.members.linear import Linear, LinearCard, from_margins
from models.model import Prediction, Probabilities
from schemas.recipe import LinearSettings
from training.calibration.confidence import fit_pool
from training.data.folds import Folds
from training.data.split import Dataset
from training.guessing.stretching import fit_stretch
from training.job import Job
from training.members.linear_fitter import LinearFitter
from training.members.places import fit_places
from training.members.scope import fit_scope


def fit(settings: LinearSettings, job: Job, folder: Path) -> Prediction:
    # Fitting is cheap, so fold models score the calibration rows, and the served model learns from them too.
    calibration_only = np.setdiff1d(job.calibration_indices, job.fitting_indices)
    indices = np.concatenate([job.fitting_indices, calibration_only])
    rows, folds = job.rows[indices], job.calibration_folds(indices)
    unlabelled, weights = job.unlabelled.messages, job.weights[indices]
    fitter = LinearFitter(settings, rows, unlabelled, len(job.labels), job.recipe.seed, weights)
    scores = folds.predict(fitter.scores, len(job.labels))
    stretch = fit_stretch(scores, job.mostly_described())
    card = LinearCard(one_against_rest=settings.method == "svm", fields=settings.fields)
    probabilities = card.probabilities(stretch(scores))
    if places := fit_places(job.register, job.labels, settings.fields, job.calibration, probabilities):
        probabilities = places(probabilities, job.calibration.messages)

    # A model that labels unlabelled messages must not see those rows, or they would leak through its labels.
    served = np.flatnonzero(np.isin(indices, indices if job.final else job.fitting_indices))
    scope, off_topic = None, np.zeros(len(rows), bool)
    messages = np.flatnonzero(~np.isin(indices, job.phrase_indices))
    if settings.off_topic_share and len(messages):
        counts, groups = fitter.counts["all"][messages], rows.groups[messages]
        scope, off_topic[messages] = fit_scope(counts, groups, settings.off_topic_share)
    blocks, bias = fitter.blocks(served)
    blocks = {name: (tfidf, part * stretch.scale) for name, (tfidf, part) in blocks.items()}
    Linear(blocks, stretch(bias), scope, replace(card, places=places)).save(folder)
    return Prediction.of(probabilities, "fast", off_topic[folds.held_out])


def predict_out_of_fold(rows: Dataset, labels: int) -> Probabilities:
    """Each row's calibrated probabilities, from a linear model with the default settings."""
    fitter = LinearFitter(LinearSettings(), rows, [], labels, seed=0)
    probabilities = from_margins(Folds(rows.groups).predict(fitter.scores, labels))
    return fit_pool([probabilities], rows.targets)([probabilities])
