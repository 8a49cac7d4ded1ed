"""Fits a member once for each fold, so that every fitting row is scored by a model that never saw it."""

from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

import numpy as np

from models.combiners import Pool
from models.loading import MemberCard, load_model
from models.members.ensemble import Merging, member_folder
from models.model import Prediction, Probabilities
from models.store.files import write_json
from schemas.errors import PaidanError
from schemas.recipe import MemberSettings
from training.job import Job
from training.members import fit_member
from training.progress import predict

_LEAST_PER_FOLD = 5


def fit_folds(
    settings: MemberSettings, folds: int, job: Job, folder: Path
) -> tuple[Prediction, Probabilities]:
    """The folds' mean opinion of the calibration rows, and the out-of-fold one of the fitting rows.

    What is saved serves the mean of the folds' logits. Near-duplicates share a fold.
    """
    groups, group = np.unique(job.fitting.groups, return_inverse=True)
    if len(groups) < _LEAST_PER_FOLD * folds:
        raise PaidanError(
            f"Stacking in {folds} folds needs {_LEAST_PER_FOLD * folds} different rows to fit on, "
            f'and there are {len(groups)}. Add rows, or set combiner = "pool".'
        )
    out_of_fold = np.empty((len(job.fitting), len(job.labels)))
    judged = []
    for fold in range(folds):
        held_out, path = group % folds == fold, member_folder(folder, fold)
        messages = job.fitting.where(held_out).messages
        texts = list(filterfalse(set(messages).__contains__, job.texts))
        judged.append(
            fit_member(settings, replace(job, fitting=job.fitting.where(~held_out), texts=texts), path)
        )
        scored = predict("Scoring the fold", load_model(path, job.hardware), messages, len(job.labels))
        out_of_fold[held_out] = scored.probabilities
    mean = Pool((1 / folds,) * folds)
    write_json(folder / "ensemble.json", Merging(folds, mean))
    write_json(folder / "member.json", MemberCard("ensemble"))
    return Prediction.of(mean([each.probabilities for each in judged]), "ensemble"), out_of_fold
