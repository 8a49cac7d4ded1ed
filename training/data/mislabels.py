"""Labels that look wrong, going by the out-of-fold probabilities of their rows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from models.model import Probabilities

LEAST_ACCURACY = 2 / 3  # of the model. Below it, most of what it contradicts are its own mistakes
LEAST_CONFIDENCE = 0.5  # in another label
LEAST_ODDS = 5  # of that label against the row's own


def agreement(targets: NDArray[np.int64], probabilities: Probabilities, proven: NDArray[np.bool_]) -> float:
    """The model's accuracy on the rows that it may contradict."""
    return round(float((probabilities.argmax(axis=1) == targets)[proven[targets]].mean()), 4)


def likely_mislabels(
    targets: NDArray[np.int64],
    probabilities: Probabilities,
    proven: NDArray[np.bool_],
    similar: Sequence[tuple[int, int]],
) -> list[tuple[int, int, float]]:
    """Each one's index, likelier label and that label's confidence, the likeliest mistake first."""
    chosen, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    own = probabilities[np.arange(len(targets)), targets]
    contradicted = confidence >= np.maximum(LEAST_CONFIDENCE, LEAST_ODDS * own)
    # A model cannot know a label that it has hardly seen, and a misspelling is reported once, as such.
    doubted = np.flatnonzero(contradicted & proven[targets])
    reported = set(map(frozenset, similar))
    return [
        (row, int(chosen[row]), round(float(confidence[row]), 4))
        for row in doubted[np.argsort(own[doubted], kind="stable")].tolist()
        if frozenset((targets[row], chosen[row])) not in reported
    ]
