"""A register's places as evidence: a message that names a county is seldom for another county."""

from collections.abc import Sequence
from functools import cached_property

import msgspec
import numpy as np
import re2

from models.combiners.pool import Pool
from models.model import Probabilities, softmax
from models.text.normalising import normalise
from schemas.message import Message

_ELSEWHERE = -3  # in log-odds, before training weighs it


class Places(msgspec.Struct, frozen=True, dict=True):
    labels_of: dict[str, list[int]]  # by normalised place: the labels that answer for it
    fields: tuple[str, ...] = ()  # stored rows may have more, which another version reads
    pool: Pool = Pool((1, 1, 1))  # of the three opinions

    def __call__(self, probabilities: Probabilities, messages: Sequence[Message]) -> Probabilities:
        return self.pool(self.opinions(probabilities, messages))

    def opinions(self, probabilities: Probabilities, messages: Sequence[Message]) -> list[Probabilities]:
        """The model's, one for the labels whose places are named, and one against those of other places."""
        named = np.zeros(probabilities.shape)
        texts = [" ".join([m.title, *map(m.field, self.fields), m.text]) for m in messages]
        for row, text in enumerate(normalise(texts)):
            for place in set(self._pattern.findall(text.encode())):
                named[row, self.labels_of[place.decode()]] += 1
        elsewhere = np.zeros(probabilities.shape, bool)
        elsewhere[:, self._local_labels] = named.any(axis=1, keepdims=True)
        elsewhere &= named == 0
        return [probabilities, softmax(np.log2(1 + named)), softmax(elsewhere * float(_ELSEWHERE))]

    @cached_property
    def _pattern(self) -> re2._Regexp:
        longest_first = sorted(self.labels_of, key=len, reverse=True)
        return re2.compile(b"|".join(re2.escape(place.encode()) for place in longest_first))

    @cached_property
    def _local_labels(self) -> list[int]:
        """A bureau for the whole city has no places, so no place speaks against it."""
        return sorted({label for labels in self.labels_of.values() for label in labels})
