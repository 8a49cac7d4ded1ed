"""How much seeing a feature says about the label."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_SMOOTHING = 2  # imagined rows with the overall label shares, so that one sighting proves little


def salience(present: csr_array, targets: NDArray[np.int64]) -> NDArray[np.float32]:
    """For each column of a 0/1 matrix, how far its rows' labels diverge from all rows' labels."""
    rows = present.sum(axis=0) + _SMOOTHING
    divergence = np.zeros(present.shape[1])
    for target in np.unique(targets):  # one label at a time, since there may be hundreds
        chosen = targets == target
        prior = chosen.mean()
        share = (present[chosen].sum(axis=0) + _SMOOTHING * prior) / rows
        divergence += share * np.log(share / prior)
    return divergence.clip(0).astype(np.float32)
