"""Fits the `stack` combiner on the members' out-of-fold opinions of the fitting rows."""

import xgboost
from msgspec.structs import replace

from models.combiners import Pool, Stack
from models.combiners.stack import tree_inputs
from schemas.recipe import EnsembleSettings
from training.calibration.thresholds import fit_pool
from training.combiners import Opinions
from training.job import Job

# The paper gives no settings. These are cautious, since the trees only correct a good start.
_TREES = {"max_depth": 3, "eta": 0.1, "lambda": 10, "min_child_weight": 5, "max_bin": 64, "nthread": 1}
_MOST_ROUNDS, _PATIENCE = 200, 10


def fit(settings: EnsembleSettings, opinions: Opinions, job: Job) -> Stack:
    targets = job.fitting.targets
    start = fit_pool(opinions.out_of_fold, targets, even=1 / len(opinions.out_of_fold), spread=1)
    features, scores = tree_inputs(opinions.out_of_fold, start)
    watched = job.fitting.groups % 7 == 0  # across the folds; these rows decide when boosting stops
    learning, watching = (
        xgboost.DMatrix(features[rows], targets[rows], base_margin=scores[rows], nthread=1)
        for rows in (~watched, watched)
    )
    booster = xgboost.train(
        _TREES | {"objective": "multi:softprob", "num_class": len(job.labels), "seed": job.recipe.seed},
        learning,
        _MOST_ROUNDS,
        evals=[(watching, "watched")],
        callbacks=[xgboost.callback.EarlyStopping(rounds=_PATIENCE, save_best=True)],
        verbose_eval=False,
    )
    stack = Stack(start, booster.save_raw("json").decode(), Pool((1.0,)))
    calibration = fit_pool([stack(opinions.calibration)], job.calibration.targets, even=1, spread=1)
    return replace(stack, calibration=calibration)
