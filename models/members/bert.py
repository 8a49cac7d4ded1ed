"""The `bert` member: a fine-tuned encoder reads the title and as much of the body as fits."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import msgspec

from models.files import read_json
from models.model import CANARIES, Prediction, softmax
from models.runtimes import Hardware, Ids, Network
from models.runtimes.reference import check_against_fp32
from models.tokens import Vocabulary
from schemas.message import Message

READING_FILE = "reading.json"


class Reading(msgspec.Struct, frozen=True):
    tokens: int


def read_start(vocabulary: Vocabulary, messages: Sequence[Message], limit: int) -> list[Ids]:
    titles = vocabulary.tokenize([message.title for message in messages])
    bodies = vocabulary.tokenize([message.text for message in messages])
    return [vocabulary.join([title.ids, body.ids], limit) for title, body in zip(titles, bodies, strict=True)]


class Bert:
    def __init__(self, folder: Path, hardware: Hardware) -> None:
        self.folder = folder
        self.vocabulary = Vocabulary.load(folder)
        self.reading = read_json(folder / READING_FILE, Reading)
        self.network: Network = hardware.runtime.network(folder / "classifier")
        self.runtime = self.network.runtime

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> Self:
        return cls(folder, hardware)

    def predict(self, messages: Sequence[Message]) -> Prediction:
        return Prediction.of(
            softmax(self.network(read_start(self.vocabulary, messages, self.reading.tokens)))
        )

    def warm(self) -> None:
        check_against_fp32(self.network, self.folder / "classifier")
        self.predict(CANARIES)
