"""The `ptr4bert` member (Li, Yin and Wang, 2022, section 3.1): summarise, then classify with BERT.

In the paper BERT reads the summary alone, which `reads = "summary"` does. A summariser that learnt
from a few thousand titles drops too much for that, so by default BERT reads the title, the summary,
and the clauses ranked highest by the pointer's attention and by class salience.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from models.members.bert import READING_FILE, NetworkReader
from models.model import Decoded, Ids, Prediction, softmax
from models.runtimes import Hardware, Summariser
from models.store.files import read_json
from models.text.clauses import ClausePicker
from models.text.tokens import Tokens, Vocabulary
from schemas.message import Message


class Reading(msgspec.Struct, frozen=True):
    tokens: int
    reads: Literal["clauses", "summary"]
    attention_weight: float
    source_tokens: int | None  # None where there were too few titles to train a summariser


class Digest(NamedTuple):
    """A message as the summariser leaves it."""

    title: Ids
    body: Ids
    summary: Ids
    attention: NDArray[np.float32]
    summary_text: str | None


@dataclass(frozen=True)
class Reader:
    """Builds what BERT reads. Training and serving share it, so that the two look alike."""

    vocabulary: Vocabulary
    reading: Reading
    summariser: Summariser | None

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> Self:
        reading = read_json(folder / READING_FILE, Reading)
        summariser = hardware.runtime.summariser(folder / "summariser") if reading.source_tokens else None
        return cls(Vocabulary.load(folder), reading, summariser)

    def digest(self, messages: Sequence[Message]) -> list[Digest]:
        titles = self.vocabulary.tokenize([message.title for message in messages])
        bodies = self.vocabulary.tokenize([message.text for message in messages])
        sources = [body if len(body.ids) else title for title, body in zip(titles, bodies, strict=True)]
        return [
            Digest(title.ids, body.ids, summary.ids, summary.attention[: len(body.ids)], text)
            for title, body, (summary, text) in zip(titles, bodies, self._summarise(sources), strict=True)
        ]

    def compose(self, digest: Digest, picker: ClausePicker) -> Ids:
        limit = self.reading.tokens
        if self.reading.reads == "summary":
            return self.vocabulary.join([digest.summary], limit)
        # A whole complaint typed into the title box must leave room for the body.
        lead = [digest.title[: limit // 3 if len(digest.body) else limit], digest.summary[: limit // 4]]
        budget = max(0, limit - len(self.vocabulary.join(lead, limit)) - 1)
        clauses = picker.pick(digest.body, budget, digest.attention, self.reading.attention_weight)
        return self.vocabulary.join([*lead, clauses], limit)

    def _summarise(self, sources: list[Tokens]) -> list[tuple[Decoded, str | None]]:
        nothing = Decoded(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))
        results: list[tuple[Decoded, str | None]] = [(nothing, None)] * len(sources)
        rows = [row for row, source in enumerate(sources) if len(source.ids)]
        if self.summariser and rows:
            decoded = self.summariser([sources[row].ids[: self.reading.source_tokens] for row in rows])
            for row, raw in zip(rows, decoded, strict=True):
                summary = raw.until(self.vocabulary.markers.end)
                results[row] = summary, self.vocabulary.spell(summary, sources[row])
        return results


class Ptr4Bert(NetworkReader):
    def __init__(self, folder: Path, hardware: Hardware) -> None:
        self.reader, self.picker = Reader.load(folder, hardware), ClausePicker.load(folder)
        super().__init__(folder, hardware)

    def predict(self, messages: Sequence[Message]) -> Prediction:
        digests = self.reader.digest(messages)
        logits = self.network([self.reader.compose(digest, self.picker) for digest in digests])
        return replace(Prediction.of(softmax(logits)), summaries=[digest.summary_text for digest in digests])
