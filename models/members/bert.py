"""The `bert` member: a fine-tuned encoder reads the title and as much of the body as fits."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Self

import msgspec

from models.members.network import NetworkMember
from models.model import Ids
from models.runtimes import Hardware
from models.store.files import read_json
from models.text.tokens import Vocabulary
from schemas.message import Message

CARD_FILE = "reading.json"


class BertCard(msgspec.Struct, frozen=True):
    tokens: int


def read_start(vocabulary: Vocabulary, messages: Sequence[Message], limit: int) -> list[Ids]:
    titles = vocabulary.tokenize([message.title for message in messages])
    bodies = vocabulary.tokenize([message.text for message in messages])
    return [vocabulary.join([title.ids, body.ids], limit) for title, body in zip(titles, bodies, strict=True)]


class Bert(NetworkMember):
    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> Self:
        vocabulary, card = Vocabulary.load(folder), read_json(folder / CARD_FILE, BertCard)
        return cls(partial(read_start, vocabulary, limit=card.tokens), folder / "classifier", hardware)
