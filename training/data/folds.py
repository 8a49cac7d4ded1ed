"""Out-of-fold prediction: a row is scored by a model that was fitted on neither it nor a near-duplicate."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
FOLDS = 5


class Fold(NamedTuple):
    number: int
    fitted: Indices
    held_out: Indices


class Folds:
    """Holds out each of the `held_out` rows once, and fits on the `fitting` rows outside that fold's groups.

    Both are indices into `groups`, in any order, and are all rows unless given. A row's fold follows from
    its group alone. Folds that would hold out nothing are left out.
    """

    def __init__(
        self,
        groups: NDArray[np.integer],
        count: int = FOLDS,
        *,
        held_out: Indices | None = None,
        fitting: Indices | None = None,
    ) -> None:
        self.held_out = np.arange(len(groups)) if held_out is None else held_out
        self._fitting = np.arange(len(groups)) if fitting is None else fitting
        self._groups = groups
        _, self._fold_of = np.unique(groups[self.held_out] % count, return_inverse=True)

    def __iter__(self) -> Iterator[Fold]:
        for number in np.unique(self._fold_of).tolist():
            held_out = self.held_out[self._fold_of == number]
            would_leak = np.isin(self._groups[self._fitting], self._groups[held_out])
            yield Fold(number, self._fitting[~would_leak], held_out)

    def predict(
        self, fit_and_score: Callable[[Fold], NDArray[np.floating]], *columns: int
    ) -> NDArray[np.float64]:
        """Gathers each fold's scores for its held-out rows, in the order of `held_out`."""
        scores = np.empty((len(self.held_out), *columns))
        for fold in self:
            scores[self._fold_of == fold.number] = fit_and_score(fold)
        return scores
