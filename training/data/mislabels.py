"""Labels that look wrong, going by the out-of-fold probabilities of their rows."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np
from numpy.typing import NDArray

from models.model import Probabilities
from training.reading.column_names import spelling

LEAST_CONFIDENCE = 0.5  # in another label
LEAST_ODDS = 5  # of that label against the row's own
_ALIKE = 0.7  # the share of their characters that two spellings have in common
_CONFUSED = 0.4  # the share of one spelling's rows that must be taken for the other
_DIGITS = re.compile(r"\d{1,20}")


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


def similar_labels(
    labels: Sequence[str], targets: NDArray[np.int64], probabilities: Probabilities | None
) -> list[tuple[int, int]]:
    """Pairs of a rarer label and a commoner, for labels in order of size.

    东城区教育局 and 西城区教育局 are spelt alike too, so unless only case, spacing or punctuation differs,
    the messages must also be hard to tell apart. With no probabilities, that cannot be ruled out.
    """
    chosen = None if probabilities is None else probabilities.argmax(axis=1)
    spelled, pairs = [spelling(label) for label in labels], []
    numbers = [list(map(int, _DIGITS.findall(label))) for label in labels]  # 1.11 is not 11.1
    for rarer, name in enumerate(spelled):
        matcher = SequenceMatcher(b=name)
        for commoner, other in enumerate(spelled[:rarer]):
            matcher.set_seq1(other)
            if numbers[rarer] != numbers[commoner]:
                continue
            alike = matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE
            confused = alike and (
                chosen is None or (chosen[targets == rarer] == commoner).mean() >= _CONFUSED
            )
            if name == other or confused:
                pairs.append((rarer, commoner))
                break
    return pairs
