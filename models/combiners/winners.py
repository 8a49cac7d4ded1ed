"""Lets one rule pick the label while another says how sure that label is."""

import numpy as np
from numpy.typing import NDArray

from models.model import Probabilities

_LEAD = 1.001


def put_first(probabilities: Probabilities, winners: NDArray[np.int64]) -> Probabilities:
    """Each winner keeps its probability, and its rivals are levelled just enough to fall below it.

    No label can lead with less than an even share, so that is the least a winner gets.
    """
    labels = probabilities.shape[1]
    won = np.arange(labels) == winners[:, None]
    own = np.maximum(probabilities[won], _LEAD / labels)[:, None]
    rivals = np.where(won, 0, probabilities + 1e-30)
    rivals *= (1 - own) / rivals.sum(axis=1, keepdims=True)
    level = (1 - own) / (labels - 1)
    excess = np.maximum(rivals.max(axis=1, keepdims=True) - level, 1e-30)
    kept = np.minimum((own / _LEAD - level) / excess, 1)
    return np.where(won, own, level + kept * (rivals - level))
