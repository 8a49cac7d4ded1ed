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

from models.members.bert import CARD_FILE
from models.model import CANARIES, Decoded, Ids, Prediction, softmax
from models.runtimes import Hardware, Summariser
from models.runtimes.reference import check_against_fp32
from models.store.files import read_json
from models.text.clauses import ClausePicker
from models.text.masking import masked
from models.text.tokens import Tokens, Vocabulary
from schemas.message import Message


class Ptr4BertCard(msgspec.Struct, frozen=True):
    tokens: int
    reads: Literal["clauses", "summary"]
    attention_weight: float
    source_tokens: int | None  # None where there were too few titles to train a summariser


class Summarised(NamedTuple):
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
    card: Ptr4BertCard
    summariser: Summariser | None

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> Self:
        card = read_json(folder / CARD_FILE, Ptr4BertCard)
        summariser = hardware.runtime.summariser(folder / "summariser") if card.source_tokens else None
        return cls(Vocabulary.load(folder), card, summariser)

    def summarise(self, messages: Sequence[Message]) -> list[Summarised]:
        titles = self.vocabulary.tokenize([message.title for message in messages])
        bodies = self.vocabulary.tokenize([message.text for message in messages])
        sources = [body if len(body.ids) else title for title, body in zip(titles, bodies, strict=True)]
        return [
            Summarised(title.ids, body.ids, summary.ids, summary.attention[: len(body.ids)], text)
            for title, body, (summary, text) in zip(titles, bodies, self._decode(sources), strict=True)
        ]

    def compose(self, message: Summarised, picker: ClausePicker) -> Ids:
        limit = self.card.tokens
        if self.card.reads == "summary":
            return self.vocabulary.join([message.summary], limit)
        # A whole complaint typed into the title box must leave room for the body.
        lead = [message.title[: limit // 3 if len(message.body) else limit], message.summary[: limit // 4]]
        budget = max(0, limit - len(self.vocabulary.join(lead, limit)) - 1)
        clauses = picker.pick(message.body, budget, message.attention, self.card.attention_weight)
        return self.vocabulary.join([*lead, clauses], limit)

    def _decode(self, sources: list[Tokens]) -> list[tuple[Decoded, str | None]]:
        nothing = Decoded(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))
        results: list[tuple[Decoded, str | None]] = [(nothing, None)] * len(sources)
        rows = [row for row, source in enumerate(sources) if len(source.ids)]
        if self.summariser and rows:
            decoded = self.summariser([sources[row].ids[: self.card.source_tokens] for row in rows])
            for row, raw in zip(rows, decoded, strict=True):
                summary = raw.until(self.vocabulary.markers.end)
                results[row] = summary, self.vocabulary.spell(summary, sources[row])
        return results


class Ptr4Bert:
    def __init__(self, folder: Path, hardware: Hardware) -> None:
        self.reader, self.picker = Reader.load(folder, hardware), ClausePicker.load(folder)
        self.network = hardware.runtime.network(folder / "classifier")
        self.folder, self.runtime = folder, self.network.runtime

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> Self:
        return cls(folder, hardware)

    def predict(self, messages: Sequence[Message]) -> Prediction:
        summarised = self.reader.summarise([*map(masked, messages)])  # or a summary could repeat a name
        logits = self.network([self.reader.compose(each, self.picker) for each in summarised])
        return replace(Prediction.of(softmax(logits)), summaries=[each.summary_text for each in summarised])

    def warm(self) -> None:
        check_against_fp32(self.network, self.folder / "classifier")
        self.predict(CANARIES)
