"""Lets a unit that is known only from the register compete with units that have rows.

Fitted on short phrases, its margin tells its messages from others, but varies too little to ever lead.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

_TAKEN = 0.005  # the share of other units' messages on which such units, together, may come first
_MOST_STRETCH = 20
_LEAST_ROWS = 50


class Stretch(NamedTuple):
    """For each label: its margin is multiplied by `scale`, and `shift` is added."""

    scale: NDArray[np.float32]
    shift: NDArray[np.float32]

    def __call__(self, margins: Floats) -> Floats:
        return margins * self.scale + self.shift


def fit_stretch(held_out: Floats, described: NDArray[np.bool_]) -> Stretch:
    """Widens each described label's margins about their median. It reads no label."""
    scale, shift = np.ones(len(described), np.float32), np.zeros(len(described), np.float32)
    # Where most units are only described, they already compete on equal terms.
    if len(held_out) < _LEAST_ROWS or not 0 < described.mean() <= 0.5:
        return Stretch(scale, shift)
    usual = np.median(held_out[:, described], axis=0)
    leader = held_out[:, ~described].max(axis=1, keepdims=True)
    way_to_the_lead = (held_out[:, described] - usual) / (leader - usual).clip(1e-3)
    furthest = np.quantile(way_to_the_lead, 1 - _TAKEN / described.sum(), axis=0)
    scale[described] = 1 / furthest.clip(1 / _MOST_STRETCH, 1)
    shift[described] = usual * (1 - scale[described])
    return Stretch(scale, shift)
