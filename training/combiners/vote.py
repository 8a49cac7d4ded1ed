"""Fits the `vote` combiner on the calibration rows: each label's best member, then X and Y.

The paper ranks members by a "classification accuracy" for each class, and does not define it. F1 is
used, because recall alone would reward a member that always gives that label.
"""

from itertools import product

import numpy as np

from models.combiners import Vote
from schemas.recipe import EnsembleSettings
from training.combiners import Opinions, pool
from training.job import Job

WEIGHTS = [(1, 2), *product(range(1, 5), repeat=2)]  # the paper's table 3; its choice wins a draw


def fit(settings: EnsembleSettings, opinions: Opinions, job: Job) -> Vote:
    targets, labels = job.calibration.targets, np.arange(len(job.labels))
    said, true = np.argmax(opinions.calibration, axis=2)[:, :, None] == labels, targets[:, None] == labels
    f1 = 2 * (said & true).sum(axis=1) / np.maximum(said.sum(axis=1) + true.sum(axis=0), 1)
    experts = tuple(f1.argmax(axis=0).tolist())
    confidence = pool.fit(settings, opinions, job)
    return max(
        (Vote(experts, x, y, settings.ties, confidence) for x, y in WEIGHTS),
        key=lambda vote: int((vote(opinions.calibration).argmax(axis=1) == targets).sum()),
    )
