"""Fits the weights that make a model as confident as it is right."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from models.combiners import Pool
from models.combiners.pool import WithPrior
from models.model import Probabilities

# The chance of a label that nothing could foresee. Without it, a few such rows would set the weights.
_STRAY_LABEL = 1e-3


def fit_pool(members: Sequence[Probabilities], targets: NDArray[np.int64], total: float = 1) -> Pool:
    """The likeliest weights. With one member, this is temperature scaling.

    So that a few rows cannot make them extreme, they are drawn towards equal parts of `total`.
    """
    even = total / len(members)

    def cost(logs: NDArray[np.float64]) -> float:
        merged = Pool(tuple(even * np.exp(logs)))(members)
        likelihood = np.log(merged[np.arange(len(targets)), targets] + _STRAY_LABEL).sum()
        return float((logs**2).sum() / 2 - likelihood)

    logs = minimize(cost, np.zeros(len(members)), method="L-BFGS-B", bounds=[(-5, 5)] * len(members)).x
    return Pool(tuple((even * np.exp(logs)).tolist()))


def fit_with_prior(
    member: Probabilities, targets: NDArray[np.int64], unsampled: NDArray[np.int64]
) -> WithPrior:
    """For a member fitted on a balanced sample of rows whose targets were `unsampled`."""
    counts = np.bincount(unsampled, minlength=member.shape[1]) + 1
    shares = counts / counts.sum()
    pool = fit_pool([member, np.broadcast_to(shares, member.shape)], targets, total=2)
    return WithPrior(tuple(shares.tolist()), pool)
