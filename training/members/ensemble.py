"""Fits an ensemble: each member, then the combiner, then the share to escalate."""

from pathlib import Path

import numpy as np

from models.files import write_json
from models.members.ensemble import Merging, member_folder
from models.model import Prediction
from schemas.recipe import EnsembleSettings
from training.calibration import escalation_share, fit_pool
from training.members import Job, fit_member


def fit(settings: EnsembleSettings, job: Job, folder: Path) -> Prediction:
    first, *others = (
        fit_member(member, job, member_folder(folder, i)) for i, member in enumerate(settings.members)
    )
    opinions = [prediction.probabilities for prediction in (first, *others)]
    combiner = fit_pool(opinions, job.calibration.targets, even=1 / len(opinions), spread=0.25)

    if not len(job.calibration):
        share = 1.0
    elif settings.escalate == "auto":
        share = escalation_share(first.probabilities, combiner(opinions), job.recipe.target_accuracy)
    else:
        share = settings.escalate
    merging = Merging(len(opinions), combiner, _settle_from(first, share))
    write_json(folder / "ensemble.json", merging)
    job.note(folder, escalate=share, settle_from=merging.settle_from, weights=combiner.weights)
    return merging(first, lambda rows: [Prediction.of(other.probabilities[rows]) for other in others])


def _settle_from(first: Prediction, share: float) -> float | None:
    if share == 1:
        return None
    return float(np.quantile(first.probabilities.max(axis=1), share)) if share else 0.0
