"""Answers "why us?": the phrases without which a model would be least sure of a label."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import filterfalse

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from models.model import Model
from models.text.masking import PLACEHOLDERS, masked
from schemas.message import Message, Phrase

PHRASES = 3
_TRIALS = 32  # copies of the message that the model reads at once
_KEPT_GROUPS = 4
_LEAST_SHARE = 0.1  # of the most telling phrase's weight

# Up to five spaced words, or up to 24 characters of a clause in a script that has no spaces.
_WORD = r"[^\W\u2e80-\U0010ffff][\w'’-]{0,23}"
_PHRASE = re.compile(rf"{_WORD}(?: {_WORD}){{1,4}}|\w{{2,24}}")


def split_phrases(message: Message) -> list[str]:
    """Each once: words that come twice must be taken out twice to be missed."""
    return list(dict.fromkeys(_pieces(message.title)[1::2] + _pieces(message.text)[1::2]))


@lru_cache(maxsize=2)  # a title and a text, each cut many times over
def _pieces(text: str) -> list[str]:
    """What lies between phrases, and the phrases, in turn."""
    return re.split(f"({_PHRASE.pattern})", text)


def without(message: Message, phrases: Sequence[str]) -> Message:
    gone = set(phrases).__contains__
    title, text = ("".join(filterfalse(gone, _pieces(part))) for part in (message.title, message.text))
    return replace(message, title=title, text=text)


def telling_phrases(model: Model, message: Message, target: int) -> tuple[Phrase, ...]:
    """Phrases of the message as the model reads it: cleaned, and without personal details."""
    message = masked(message)

    def falls(groups: Sequence[Sequence[str]]) -> NDArray[np.float64]:
        trials = [without(message, group) for group in [[], *groups]]
        probabilities = model.predict(trials).probabilities + 1e-30
        odds = np.log(probabilities[:, target] / np.delete(probabilities, target, axis=1).sum(axis=1))
        return odds[0] - odds[1:]

    phrases = [phrase for phrase in split_phrases(message) if f"[{phrase}]" not in PLACEHOLDERS]
    # A long message is narrowed down by groups of phrases, so the work does not grow with its square.
    while len(phrases) > _TRIALS:
        groups = [group.tolist() for group in np.array_split(np.array(phrases, dtype=object), _TRIALS)]
        phrases = [phrase for best in np.argsort(-falls(groups))[:_KEPT_GROUPS] for phrase in groups[best]]
    weights = falls([[phrase] for phrase in phrases])
    return tuple(
        Phrase(phrases[best], round(float(weights[best]), 3))
        for best in np.argsort(-weights, kind="stable")[:PHRASES]
        if weights[best] > max(0, _LEAST_SHARE * weights.max())
    )
