"""How much seeing a feature says about the label."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_SMOOTHING = 2  # imagined rows with the overall label shares, so that one sighting proves little


def salience(present: csr_array, targets: NDArray[np.int64]) -> NDArray[np.float32]:
    """For each column of a 0/1 matrix, how far its rows' labels diverge from all rows' labels."""
    columns = present.shape[1]
    by_label = csr_array((np.ones(len(targets), np.float32), (targets, np.arange(len(targets)))))
    seen = (by_label @ present).tocoo()  # sparse, since there may be hundreds of labels
    rows = np.bincount(seen.col, seen.data, columns) + _SMOOTHING
    prior = (np.bincount(targets) / len(targets))[seen.row]
    share = (seen.data + _SMOOTHING * prior) / rows[seen.col]
    divergence = np.bincount(seen.col, share * np.log(share / prior), columns)
    # Every label that a column was never seen with keeps this much of its prior.
    kept = _SMOOTHING / rows
    unseen = (1 - np.bincount(seen.col, prior, columns)) * kept * np.log(kept)
    return (divergence + unseen).clip(0).astype(np.float32)
