"""Fits each combiner that a recipe can name. Its trainer is `fit` in the module of its name."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import NamedTuple

from models.combiners import Combiner
from models.model import Probabilities
from schemas.recipe import EnsembleSettings
from training.job import Job


class Opinions(NamedTuple):
    """By member."""

    calibration: Sequence[Probabilities]
    out_of_fold: Sequence[Probabilities]  # of the fitting rows; only members fitted in folds have one


def fit_combiner(settings: EnsembleSettings, opinions: Opinions, job: Job) -> Combiner:
    return resolve_name(f"{__name__}.{settings.combiner}:fit")(settings, opinions, job)
