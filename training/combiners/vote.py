"""Fits the `vote` combiner on the calibration rows: each label's best member, then X and Y.

The paper ranks members by a "classification accuracy" for each class, and does not define it. F1 is
used, because recall alone would reward a member that always gives that label.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from models.combiners import Pool, Vote
from models.model import Probabilities
from schemas.recipe import EnsembleSettings

WEIGHTS = [(1, 2), *product(range(1, 5), repeat=2)]  # the paper's table 3; its choice wins a draw


def fit_vote(
    settings: EnsembleSettings, members: Sequence[Probabilities], targets: NDArray[np.int64], confidence: Pool
) -> Vote:
    labels = np.arange(members[0].shape[1])
    said = np.argmax(members, axis=2)[:, :, None] == labels  # by member, row and label
    true = targets[:, None] == labels
    f1 = 2 * (said & true).sum(axis=1) / np.maximum(said.sum(axis=1) + true.sum(axis=0), 1)
    experts = tuple(f1.argmax(axis=0).tolist())
    votes = [Vote(experts, x, y, settings.ties, confidence) for x, y in WEIGHTS]
    return max(votes, key=lambda vote: int((vote(members).argmax(axis=1) == targets).sum()))
