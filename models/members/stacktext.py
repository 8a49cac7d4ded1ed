"""The `stacktext` member: StackNet on a message's Doc2Vec vector and its eight attributes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from models.members.network import NetworkMember
from models.model import Ids, canaries_with
from models.runtimes import Hardware
from models.store.files import read_json
from models.text.attributes import DAY_ATTRIBUTES, FIXED_POINT, Attributes
from models.text.doc2vec import DocumentVectors
from models.text.lexicon import Splitter
from schemas.message import Message

FEATURES_FILE = "features.json"


class Features(msgspec.Struct, frozen=True):
    split: Splitter
    attributes: Attributes

    def read(self, vectors: DocumentVectors, messages: Sequence[Message]) -> list[Ids]:
        attributes = self.attributes(messages)  # first, so that a bad message fails before the slow part
        features = np.hstack([[vectors(words) for words in self.split(messages)], attributes])
        return list(np.rint(features * FIXED_POINT).astype(np.int64))


class StackText(NetworkMember):
    canaries = canaries_with(DAY_ATTRIBUTES)

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> Self:
        features, vectors = read_json(folder / FEATURES_FILE, Features), DocumentVectors.load(folder)
        return cls(lambda messages: features.read(vectors, messages), folder, hardware)
