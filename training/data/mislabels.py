"""Labels that look wrong, in the opinion of linear models that never saw the row."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from training.calibration.thresholds import proven_labels
from training.data.split import Examples
from training.members.linear import out_of_fold
from training.reading.columns import spelling

LEAST_CONFIDENCE = 0.5  # in another label
LEAST_ODDS = 5  # of that label against the row's own
_ALIKE = 0.7  # the share of their characters that two spellings have in common
_CONFUSED = 0.4  # the share of one spelling's rows that must be taken for the other
_DIGITS = re.compile(r"\d{1,20}")


class Opinions:
    def __init__(self, examples: Examples, labels: int) -> None:
        self.targets = examples.targets
        self.proven = proven_labels(examples.targets, examples.groups, labels)
        self.probabilities = out_of_fold(examples, labels) if self.proven.sum() >= 2 else None
        self._chosen = None if self.probabilities is None else self.probabilities.argmax(axis=1)

    def confuses(self, label: int, other: int) -> bool:
        """With no opinion, it cannot be ruled out."""
        return self._chosen is None or (self._chosen[self.targets == label] == other).mean() >= _CONFUSED

    def suspects(self, similar: Sequence[tuple[int, int]]) -> list[tuple[int, int, float]]:
        """Each one's place, likelier label and that label's confidence, the likeliest mistake first."""
        if self.probabilities is None or self._chosen is None:
            return []
        confidence = self.probabilities.max(axis=1)
        own = self.probabilities[np.arange(len(self.targets)), self.targets]
        contradicted = confidence >= np.maximum(LEAST_CONFIDENCE, LEAST_ODDS * own)
        # A model cannot know a label that it has hardly seen, and a misspelling is reported once, as such.
        doubted = np.flatnonzero(contradicted & self.proven[self.targets])
        reported = set(map(frozenset, similar))
        return [
            (place, int(self._chosen[place]), round(float(confidence[place]), 4))
            for place in doubted[np.argsort(own[doubted], kind="stable")].tolist()
            if frozenset((self.targets[place], self._chosen[place])) not in reported
        ]


def similar_labels(labels: Sequence[str], opinions: Opinions) -> list[tuple[int, int]]:
    """Pairs of a rarer label and a commoner, for labels in order of size.

    东城区教育局 and 西城区教育局 are spelt alike too, so unless only case, spacing or punctuation differs,
    the messages must also be hard to tell apart.
    """
    spelled, pairs = [spelling(label) for label in labels], []
    numbers = [list(map(int, _DIGITS.findall(label))) for label in labels]  # 1.11 is not 11.1
    for rarer, name in enumerate(spelled):
        matcher = SequenceMatcher(b=name)
        for commoner, other in enumerate(spelled[:rarer]):
            matcher.set_seq1(other)
            if numbers[rarer] != numbers[commoner]:
                continue
            if name == other or (
                matcher.quick_ratio() >= _ALIKE
                and opinions.confuses(rarer, commoner)
                and matcher.ratio() >= _ALIKE
            ):
                pairs.append((rarer, commoner))
                break
    return pairs
