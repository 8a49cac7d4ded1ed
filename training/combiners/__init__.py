"""Fits each combiner that a recipe can name."""

from collections.abc import Sequence

from models.combiners import Combiner
from models.model import Probabilities
from schemas.recipe import EnsembleSettings
from training.calibration.confidence import fit_pool
from training.combiners.vote import fit_vote
from training.job import Job


def fit_combiner(
    settings: EnsembleSettings,
    calibration: Sequence[Probabilities],
    out_of_fold: Sequence[Probabilities],
    job: Job,
) -> Combiner:
    """From each member's probabilities for the calibration rows and, in a stack, for the fitting rows."""
    if settings.combiner == "stack":
        from training.combiners.stack import fit_stack  # XGBoost is slow to import

        return fit_stack(calibration, out_of_fold, job)
    pool = fit_pool(calibration, job.calibration.targets)
    if settings.combiner == "vote":
        return fit_vote(settings, calibration, job.calibration.targets, pool)
    return pool
