"""Fits each kind of model that a recipe can name, and saves it as it will be served."""

from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from models.loading import MemberCard
from models.model import Prediction
from models.store.files import write_json
from schemas.recipe import EnsembleSettings, LinearSettings, MemberSettings
from training.calibration.confidence import fit_pool, fit_with_prior
from training.data.sampling import reservoir_sample
from training.job import Job


def fit_member(settings: MemberSettings, job: Job, folder: Path) -> Prediction:
    """Save a member in the folder, and return its calibrated prediction for the calibration rows.

    A kind's trainer is `fit` in the module of its name, with this signature.
    """
    kind = str(settings.__struct_config__.tag)
    job.note(folder, kind=kind)
    fit = resolve_name(f"{__name__}.{kind}:fit")
    targets = job.calibration.targets
    if not isinstance(settings, EnsembleSettings | LinearSettings):
        job = job.sampled_by_weight()
    if isinstance(settings, EnsembleSettings):  # its members are sampled, and its combiner calibrates
        prediction, card = fit(settings, job, folder), MemberCard(kind)
    elif job.recipe.balance:
        sample = reservoir_sample(job.fitting.targets, job.recipe.seed, size=2 * len(job.fitting))
        prediction = fit(settings, replace(job, fitting_indices=job.fitting_indices[sample]), folder)
        card = MemberCard(kind, fit_with_prior(prediction.probabilities, targets, job.fitting.targets))
    else:
        prediction = fit(settings, job, folder)
        card = MemberCard(kind, fit_pool([prediction.probabilities], targets))
    write_json(folder / "member.json", card)
    if len(job.calibration):
        correct = prediction.probabilities.argmax(axis=1) == targets
        job.note(folder, calibration_accuracy=float(correct.mean()))
    return card.calibrate(prediction)
