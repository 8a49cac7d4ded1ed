"""Fits the `pool` combiner."""

from models.combiners import Pool
from schemas.recipe import EnsembleSettings
from training.calibration.thresholds import fit_pool
from training.combiners import Opinions
from training.job import Job


def fit(settings: EnsembleSettings, opinions: Opinions, job: Job) -> Pool:
    even = 1 / len(opinions.calibration)
    return fit_pool(opinions.calibration, job.calibration.targets, even=even, spread=0.25)
