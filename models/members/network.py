"""The `network` member: a network with embeddings of its own reads characters, radicals or words."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from models.model import CANARIES, Ids, Prediction, softmax
from models.runtimes import Hardware
from models.runtimes.reference import check_against_fp32
from models.store.files import read_json
from models.text.lexicon import LEXICON_FILE, Lexicon
from schemas.message import Message

Read = Callable[[Sequence[Message]], list[Ids]]


class NetworkMember:
    canaries: Sequence[Message] = CANARIES

    def __init__(self, read: Read, folder: Path, hardware: Hardware) -> None:
        self.read, self.folder = read, folder
        self.network = hardware.runtime.network(folder)
        self.runtime = self.network.runtime

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> Self:
        return cls(read_json(folder / LEXICON_FILE, Lexicon).read, folder, hardware)

    def predict(self, messages: Sequence[Message]) -> Prediction:
        return Prediction.of(softmax(self.network(self.read(messages))))

    def warm(self) -> None:
        check_against_fp32(self.network, self.folder)
        self.predict(self.canaries)
