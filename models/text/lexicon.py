"""The one vocabulary of the networks that learn their own embeddings: characters, radicals or words."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from models.model import Ids
from models.text.normalising import normalise
from schemas.message import Message
from schemas.recipe import Units

LEXICON_FILE = "lexicon.json"
_CHARACTERS_PER_TOKEN = 6  # text beyond this is not worth segmenting
_LINE_BREAK = re.compile(r"(?<=[^\x00-\x7f]) +")  # Chinese lines break in the middle of words


@cache
def _radicals() -> dict[int, str]:
    """Stored models depend on this table: changing a row needs a new format number."""
    lines = (Path(__file__).parent / "data" / "radicals.txt").read_text(encoding="utf-8").splitlines()
    return {ord(character): line[0] for line in lines if line[0] != "#" for character in line[2:]}


@cache
def _segmenter() -> Any:
    import jieba

    # jieba's own start-up shares one cache file in /tmp between all users, and trusts what it holds.
    segmenter = jieba.Tokenizer()
    segmenter.FREQ, segmenter.total = segmenter.gen_pfdict(segmenter.get_dict_file())
    segmenter.initialized = True
    return segmenter


class Splitter(msgspec.Struct, frozen=True):
    units: Units
    tokens: int
    new_words: bool = True  # whether jieba guesses at words that its dictionary lacks

    def __call__(self, messages: Sequence[Message]) -> list[Sequence[str]]:
        """A character with no radical, such as a digit, stands for itself."""
        limit = self.tokens * _CHARACTERS_PER_TOKEN
        joined = [f"{m.title}。{m.text.strip()}" if m.title else m.text.strip() for m in messages]
        texts = normalise([text[:limit] for text in joined])
        if self.units == "words":
            cut = (_segmenter().cut(_LINE_BREAK.sub("", text), HMM=self.new_words) for text in texts)
            return [list(islice(filter(str.strip, words), self.tokens)) for words in cut]
        dense = [text.replace(" ", "")[: self.tokens] for text in texts]
        return [text.translate(_radicals()) if self.units == "radicals" else text for text in dense]


class Lexicon(msgspec.Struct, frozen=True, dict=True):
    split: Splitter
    entries: list[str]  # ids count from 1; 0 is padding

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {entry: id for id, entry in enumerate(self.entries, start=1)}

    def number(self, tokens: Sequence[str]) -> Ids:
        """Unknown tokens are left out, stop words among them. A text with no others is one 0."""
        return np.array(list(filter(None, map(self._ids.get, tokens))) or [0], np.int64)

    def read(self, messages: Sequence[Message]) -> list[Ids]:
        return [self.number(tokens) for tokens in self.split(messages)]
