"""Finds more held-out rows for the thresholds than the calibration share has.

A threshold keeps a margin for sampling error, so the more rows it is set on, the more is dispatched.
"""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from models.model import Prediction
from models.store.files import read_arrays, write_arrays
from schemas.recipe import BertSettings, EnsembleSettings, LinearSettings, MemberSettings
from training.data.folds import Fold, Folds, Indices
from training.job import Job
from training.members import fit_member

log = logging.getLogger(__name__)

_ENOUGH_CALIBRATION = 1_200


def with_cross_validation(job: Job, representative: Indices) -> Job:
    """Where folds are cheap, the job in which these fitting rows calibrate too, and all rows are fitted."""
    recipe = job.recipe
    self_trains = recipe.self_training.rounds and len(job.unlabelled)
    if recipe.hold_out == "date" or recipe.balance or self_trains:
        return job
    if len(job.calibration) >= _ENOUGH_CALIBRATION or not _has_cheap_folds(recipe.model):
        return job
    held_out = np.concatenate([representative, job.calibration_indices])
    fitting = np.concatenate([np.setdiff1d(job.fitting_indices, held_out), held_out])
    if not all(_can_fit(job, fold) for fold in Folds(job.rows.groups, held_out=held_out, fitting=fitting)):
        return job
    return replace(job, fitting_indices=fitting, calibration_indices=held_out)


def predict_extra_folds(job: Job, representative: Indices, folder: Path) -> list[tuple[Prediction, Indices]]:
    """Fits the whole recipe for one fold after another, until the review threshold has enough rows."""
    if job.cross_validates:
        return []
    predicted = []
    rows = len(job.calibration)
    for fold in Folds(job.rows.groups, held_out=representative, fitting=job.fitting_indices):
        if rows >= job.recipe.threshold_rows or not _can_fit(job, fold):
            continue
        saved = job.scratch / f"extra-fold-{fold.number}.safetensors"
        if not saved.exists():
            log.info(
                "%d rows are too few for the review threshold, so a fold adds %d", rows, len(fold.held_out)
            )
            fold_job = replace(
                job, fitting_indices=fold.fitted, calibration_indices=fold.held_out, stage=saved.stem
            )
            write_arrays(saved, {"held_out": fit_member(job.recipe.model, fold_job, folder).probabilities})
        predicted.append((Prediction.of(read_arrays(saved)["held_out"]), fold.held_out))
        rows += len(fold.held_out)
    return predicted


def _has_cheap_folds(settings: MemberSettings) -> bool:
    if isinstance(settings, EnsembleSettings):
        return settings.combiner == "pool" and all(map(_has_cheap_folds, settings.members))
    if isinstance(settings, BertSettings):
        return settings.head == "attention"
    return isinstance(settings, LinearSettings)


def _can_fit(job: Job, fold: Fold) -> bool:
    return len(set(job.rows.targets[fold.fitted])) > 1
