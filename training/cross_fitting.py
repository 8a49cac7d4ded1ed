"""Finds more rows for the review threshold, where the calibration share is too small to show anything."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.files import read_arrays, write_arrays
from models.model import Probabilities
from training.members import Job, fit_member
from training.split import Examples

log = logging.getLogger(__name__)

_FOLDS = 5


def borrow_opinions(job: Job, fair: Examples, folder: Path) -> list[tuple[Probabilities, NDArray[np.int64]]]:
    """Opinions and targets for fifths of the fair rows, each from a twin fitted without that fifth."""
    borrowed = []
    rows = len(job.calibration)
    for fold in range(_FOLDS):
        judged = fair.where(fair.groups % _FOLDS == fold)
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
        borrowed.append((read_arrays(saved)["opinions"], judged.targets))
        rows += len(judged)
    return borrowed
