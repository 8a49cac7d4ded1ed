"""Fits each kind of model that a recipe can name, and saves it as it will be served."""

from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from models.loading import MemberCard
from models.model import Model as Model
from models.model import Prediction
from models.runtimes import Hardware as Hardware
from models.store.files import read_json as read_json
from models.store.files import write_json
from schemas.message import Message as Message
from schemas.recipe import EnsembleSettings, MemberSettings
from schemas.recipe import Recipe as Recipe
from training.calibration.confidence import fit_pool, fit_with_prior
from training.data.sampling import balanced
from training.data.shares import Prepared as Prepared
from training.data.split import Examples as Examples
from training.job import Job
from training.progress import predict as predict


def fit_member(settings: MemberSettings, job: Job, folder: Path) -> Prediction:
    """Save a member in the folder, and return its calibrated opinion of the calibration rows.

    A kind's trainer is `fit` in the module of its name, with this signature.
    """
    kind = str(settings.__struct_config__.tag)
    job.note(folder, kind=kind)
    fit = resolve_name(f"{__name__}.{kind}:fit")
    if isinstance(settings, EnsembleSettings):  # its members are sampled, and its combiner calibrates
        prediction, card = fit(settings, job, folder), MemberCard(kind)
    elif job.recipe.balance:
        prediction = fit(settings, replace(job, fitting=balanced(job.fitting, job.recipe.seed)), folder)
        card = MemberCard(
            kind, fit_with_prior(prediction.probabilities, job.calibration.targets, job.fitting.targets)
        )
    else:
        prediction = fit(settings, job, folder)
        card = MemberCard(kind, fit_pool([prediction.probabilities], job.calibration.targets))
    write_json(folder / "member.json", card)
    if len(job.calibration):
        correct = prediction.probabilities.argmax(axis=1) == job.calibration.targets
        job.note(folder, calibration_accuracy=float(correct.mean()))
    return card.calibrate(prediction)
