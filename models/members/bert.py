"""The `bert` member: a fine-tuned encoder reads the title and as much of the body as fits."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import msgspec

from models.model import CANARIES, Ids, Prediction, softmax
from models.runtimes import Hardware, Network
from models.runtimes.reference import check_against_fp32
from models.store.files import read_json
from models.text.tokens import Vocabulary
from schemas.message import Message

READING_FILE = "reading.json"


class Reading(msgspec.Struct, frozen=True):
    tokens: int


def read_start(vocabulary: Vocabulary, messages: Sequence[Message], limit: int) -> list[Ids]:
    titles = vocabulary.tokenize([message.title for message in messages])
    bodies = vocabulary.tokenize([message.text for message in messages])
    return [vocabulary.join([title.ids, body.ids], limit) for title, body in zip(titles, bodies, strict=True)]


class NetworkReader(ABC):
    """A member that gives an encoder some of a message's tokens."""

    def __init__(self, folder: Path, hardware: Hardware) -> None:
        self.folder = folder
        self.network: Network = hardware.runtime.network(folder / "classifier")
        self.runtime = self.network.runtime

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> Self:
        return cls(folder, hardware)

    @abstractmethod
    def predict(self, messages: Sequence[Message]) -> Prediction: ...

    def warm(self) -> None:
        check_against_fp32(self.network, self.folder / "classifier")
        self.predict(CANARIES)


class Bert(NetworkReader):
    def __init__(self, folder: Path, hardware: Hardware) -> None:
        self.vocabulary, self.reading = Vocabulary.load(folder), read_json(folder / READING_FILE, Reading)
        super().__init__(folder, hardware)

    def predict(self, messages: Sequence[Message]) -> Prediction:
        sequences = read_start(self.vocabulary, messages, self.reading.tokens)
        return Prediction.of(softmax(self.network(sequences)))
