"""Finds more rows for the thresholds than the calibration share has.

A threshold keeps a margin for sampling error, so the more rows it is set on, the more is dispatched.
"""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.model import Prediction
from models.store.files import read_arrays, write_arrays
from schemas.recipe import BertSettings, EnsembleSettings, LinearSettings, MemberSettings
from training.data.split import Examples
from training.job import FOLDS, Job
from training.members import fit_member

log = logging.getLogger(__name__)

_ENOUGH_CALIBRATION = 1_200


def cross_fitted(job: Job, fair: Examples) -> Job:
    """The job with every fair row both fitted on and judged, where twins are cheap and can do it."""
    recipe = job.recipe
    judged = fair + job.calibration
    biased = job.fitting.where(np.arange(len(job.fitting)) >= len(fair))  # the fair rows come first
    crossed = replace(job, fitting=biased + judged, calibration=judged, cross_fits=True)
    rows = crossed.fitting
    suits = (
        has_cheap_twins(recipe.model)
        and len(job.calibration) < _ENOUGH_CALIBRATION
        and recipe.hold_out == "hash"
        and not (recipe.balance or (recipe.self_training.rounds and len(job.unlabelled)))
        and all(len(set(rows.targets[fitted])) > 1 for fitted, _ in crossed.twins(rows))
    )
    return crossed if suits else job


def has_cheap_twins(settings: MemberSettings) -> bool:
    if isinstance(settings, EnsembleSettings):
        return settings.combiner == "pool" and all(map(has_cheap_twins, settings.members))
    if isinstance(settings, BertSettings):
        return settings.head == "attention"
    return isinstance(settings, LinearSettings)


def borrow_opinions(job: Job, fair: Examples, folder: Path) -> list[tuple[Prediction, NDArray[np.int64]]]:
    """Opinions and targets for fifths of the fair rows, each from a whole twin fitted without that fifth."""
    if job.cross_fits:
        return []
    borrowed = []
    rows = len(job.calibration)
    for fold in range(FOLDS):
        judged = fair.where(fair.groups % FOLDS == fold)
        fitting = job.fitting.where(~np.isin(job.fitting.groups, judged.groups))
        if rows >= job.recipe.threshold_rows or not len(judged) or len(set(fitting.targets)) < 2:
            continue
        saved = job.scratch / f"fold-{fold}.safetensors"
        if not saved.exists():
            log.info(
                "%d rows are too few for the review threshold, so a twin judges %d more", rows, len(judged)
            )
            twin = replace(job, fitting=fitting, calibration=judged, stage=saved.stem)
            write_arrays(saved, {"opinions": fit_member(job.recipe.model, twin, folder).probabilities})
        borrowed.append((Prediction.of(read_arrays(saved)["opinions"]), judged.targets))
        rows += len(judged)
    return borrowed
