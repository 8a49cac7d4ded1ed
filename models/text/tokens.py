"""Turns text into an encoder's token ids, and a summary's ids back into text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from tokenizers import Encoding, Tokenizer

from models.model import Decoded, Ids
from models.store.files import read_json, write_json, write_whole
from models.text.normalising import normalise

MAX_CHARACTERS = 4_000  # several times what BERT can be given


class Markers(msgspec.Struct, frozen=True):
    start: int  # [CLS]
    end: int  # [SEP]
    unknown: int


class Tokens:
    """One text's ids, which remember the characters that they came from."""

    def __init__(self, text: str, encoding: Encoding) -> None:
        self.ids: Ids = np.array(encoding.ids, np.int64)
        self._text, self._encoding = text, encoding

    def original(self, position: int) -> str:
        start, end = self._encoding.token_to_chars(position) or (0, 0)
        return self._text[start:end].strip()


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer, markers: Markers) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # a citizen who types a marker has typed text
        self.tokenizer, self.markers = tokenizer, markers

    @classmethod
    def load(cls, folder: Path) -> Self:
        tokenizer = Tokenizer.from_buffer((folder / "tokenizer.json").read_bytes())
        return cls(tokenizer, read_json(folder / "markers.json", Markers))

    def save(self, folder: Path) -> None:
        write_whole(folder / "tokenizer.json", self.tokenizer.to_str().encode())
        write_json(folder / "markers.json", self.markers)

    def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        cut = [text.strip()[:MAX_CHARACTERS] for text in texts]
        encodings = self.tokenizer.encode_batch(normalise(cut), add_special_tokens=False)
        return list(map(Tokens, cut, encodings))

    def join(self, parts: Sequence[Ids], limit: int) -> Ids:
        """[CLS] part [SEP] part [SEP], with empty parts left out and the end cut to fit."""
        end = [self.markers.end]
        pieces = [ids for part in parts if len(part) for ids in (part, end)]
        body = np.concatenate([[self.markers.start], *pieces])
        return np.concatenate([body[: max(1, min(len(body), limit) - 1)], end])

    def spell(self, summary: Decoded, source: Tokens) -> str:
        """Words found in the source keep the citizen's own characters: capitals, emoji and rare ones."""
        text = ""
        for id, position in zip(summary.ids.tolist(), summary.copied_from.tolist(), strict=True):
            word = source.original(position) if position >= 0 else self.tokenizer.decode([id]).strip("# ")
            if _is_letter(text[-1:]) and _is_letter(word[:1]) and self._starts_word(id):
                text += " "
            text += word
        return text

    def _starts_word(self, id: int) -> bool:
        return " " in self.tokenizer.decode([id, id]).strip()


def _is_letter(character: str) -> bool:
    """Of a script that puts spaces between words."""
    return character.isalnum() and character < "\u2e80"
