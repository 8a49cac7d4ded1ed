"""Fits an ensemble: each member, then the combiner, then the share to escalate."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from models.combiners import Pool
from models.loading import MemberCard, load_model
from models.members.ensemble import EnsembleCard, member_folder
from models.model import Prediction, Probabilities
from models.store.files import write_json
from schemas.errors import PaidanError
from schemas.recipe import EnsembleSettings, MemberSettings
from schemas.translatable import translatable
from training.calibration.escalation import escalation_share
from training.combiners import fit_combiner
from training.data.folds import Fold, Folds
from training.job import Job
from training.members import fit_member
from training.progress import predict

_LEAST_PER_FOLD = 5


class Fitted(NamedTuple):
    calibration: Prediction
    out_of_fold: Probabilities | None = None  # for the fitting rows, in a stack


def fit(settings: EnsembleSettings, job: Job, folder: Path) -> Prediction:
    members = []
    for index, member in enumerate(settings.members):
        if settings.combiner == "stack":
            members.append(fit_folds(member, settings.folds, job, member_folder(folder, index)))
        else:
            members.append(Fitted(fit_member(member, job, member_folder(folder, index))))
    return combine(settings, members, job, folder)


def fit_folds(settings: MemberSettings, folds: int, job: Job, folder: Path) -> Fitted:
    """Fits a stack's member once for each fold. What is saved serves the mean of their logits."""
    groups, renumbered = np.unique(job.fitting.groups, return_inverse=True)  # so that no fold is empty
    if len(groups) < _LEAST_PER_FOLD * folds:
        raise PaidanError(
            f"Stacking in {folds} folds needs {_LEAST_PER_FOLD * folds} different rows to fit on, "
            f'and there are {len(groups)}. Add rows, or set combiner = "pool".'
        )
    calibration = []

    def fit_and_score(fold: Fold) -> Probabilities:
        path, held_out = member_folder(folder, fold.number), job.fitting[fold.held_out].messages
        unseen = set(held_out)
        texts = [message for message in job.texts if message not in unseen]
        fold_job = replace(job, fitting_indices=job.fitting_indices[fold.fitted], texts=texts)
        calibration.append(fit_member(settings, fold_job, path).probabilities)
        model = load_model(path, job.hardware)
        step = translatable("scoring_the_fold", "Scoring the fold")
        return predict(step, model, held_out, len(job.labels)).probabilities

    out_of_fold = Folds(renumbered, folds).predict(fit_and_score, len(job.labels))
    mean = Pool((1 / folds,) * folds)
    write_json(folder / "ensemble.json", EnsembleCard(folds, mean))
    write_json(folder / "member.json", MemberCard("ensemble"))
    return Fitted(Prediction.of(mean(calibration), "ensemble"), out_of_fold)


def combine(settings: EnsembleSettings, members: Sequence[Fitted], job: Job, folder: Path) -> Prediction:
    first, *others = (member.calibration for member in members)
    probabilities = [prediction.probabilities for prediction in (first, *others)]
    out_of_fold = [member.out_of_fold for member in members if member.out_of_fold is not None]
    combiner = fit_combiner(settings, probabilities, out_of_fold, job)

    if not len(job.calibration):
        share = 1.0
    elif settings.escalate == "auto":
        full, target = combiner(probabilities), job.recipe.target_accuracy
        share = escalation_share(first.probabilities, full, job.calibration.targets, target)
    else:
        share = settings.escalate
    card = EnsembleCard(len(probabilities), combiner, _settle_from(first, share))
    write_json(folder / "ensemble.json", card)
    job.note(folder, escalate=share, settle_from=card.settle_from, **combiner.facts)
    return card.combine(first, lambda rows: [Prediction.of(other.probabilities[rows]) for other in others])


def _settle_from(first: Prediction, share: float) -> float | None:
    if share == 1:
        return None
    return float(np.quantile(first.probabilities.max(axis=1), share)) if share else 0.0
