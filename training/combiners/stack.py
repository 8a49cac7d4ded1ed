"""Fits the `stack` combiner on the members' out-of-fold probabilities for the fitting rows."""

from collections.abc import Sequence

import xgboost
from msgspec.structs import replace

from models.combiners import Pool, Stack
from models.combiners.stack import tree_inputs
from models.model import Probabilities
from training.calibration.confidence import fit_pool
from training.data.folds import Folds
from training.job import Job

# The paper gives no settings. These are cautious, since the trees only correct a good start.
_TREES = {"max_depth": 3, "eta": 0.1, "lambda": 10, "min_child_weight": 5, "max_bin": 64, "nthread": 1}
_MOST_ROUNDS, _PATIENCE = 200, 10


def fit_stack(calibration: Sequence[Probabilities], out_of_fold: Sequence[Probabilities], job: Job) -> Stack:
    targets = job.fitting.targets
    start = fit_pool(out_of_fold, targets)
    features, scores = tree_inputs(out_of_fold, start)
    # One fold decides when boosting stops. With seven, it cuts across the members' own folds.
    fold = next(iter(Folds(job.fitting.groups, 7)))
    fitted, held_out = (
        xgboost.DMatrix(features[rows], targets[rows], base_margin=scores[rows], nthread=1)
        for rows in (fold.fitted, fold.held_out)
    )
    booster = xgboost.train(
        _TREES | {"objective": "multi:softprob", "num_class": len(job.labels), "seed": job.recipe.seed},
        fitted,
        _MOST_ROUNDS,
        evals=[(held_out, "held_out")],
        callbacks=[xgboost.callback.EarlyStopping(rounds=_PATIENCE, save_best=True)],
        verbose_eval=False,
    )
    stack = Stack(start, booster.save_raw("json").decode(), Pool((1.0,)))
    temperature = fit_pool([stack(calibration)], job.calibration.targets)
    return replace(stack, calibration=temperature)
