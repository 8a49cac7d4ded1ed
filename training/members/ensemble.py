"""Fits an ensemble: each member, then the combiner, then the share to escalate."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from models.members.ensemble import Merging, member_folder
from models.model import Prediction, Probabilities
from models.store.files import write_json
from schemas.recipe import EnsembleSettings, MemberSettings
from training.calibration.thresholds import escalation_share
from training.combiners import fit_combiner
from training.job import Job
from training.members import fit_member
from training.members.stacking import fit_folds


class Fitted(NamedTuple):
    judged: Prediction  # of the calibration rows
    out_of_fold: Probabilities | None = None


def fit(settings: EnsembleSettings, job: Job, folder: Path) -> Prediction:
    members = [
        fit_for(settings, member, job, member_folder(folder, i)) for i, member in enumerate(settings.members)
    ]
    return combine(settings, members, job, folder)


def fit_for(ensemble: EnsembleSettings, member: MemberSettings, job: Job, folder: Path) -> Fitted:
    if ensemble.combiner == "stack":
        return Fitted(*fit_folds(member, ensemble.folds, job, folder))
    return Fitted(fit_member(member, job, folder))


def combine(settings: EnsembleSettings, members: Sequence[Fitted], job: Job, folder: Path) -> Prediction:
    first, *others = (member.judged for member in members)
    probabilities = [prediction.probabilities for prediction in (first, *others)]
    out_of_fold = [member.out_of_fold for member in members if member.out_of_fold is not None]
    combiner = fit_combiner(settings, probabilities, out_of_fold, job)

    if not len(job.calibration):
        share = 1.0
    elif settings.escalate == "auto":
        share = escalation_share(first.probabilities, combiner(probabilities), job.recipe.target_accuracy)
    else:
        share = settings.escalate
    merging = Merging(len(probabilities), combiner, _settle_from(first, share))
    write_json(folder / "ensemble.json", merging)
    job.note(folder, escalate=share, settle_from=merging.settle_from, **combiner.facts)
    return merging(first, lambda rows: [Prediction.of(other.probabilities[rows]) for other in others])


def _settle_from(first: Prediction, share: float) -> float | None:
    if share == 1:
        return None
    return float(np.quantile(first.probabilities.max(axis=1), share)) if share else 0.0
