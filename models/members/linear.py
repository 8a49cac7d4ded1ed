"""The `fast` member: a linear model on character n-grams of the message, and on named fields."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from models.model import CANARIES, Prediction, Probabilities, softmax
from models.runtimes import Hardware
from models.store.files import read_arrays, read_json, write_arrays, write_json
from models.text.ngrams import MAX_ROWS, TfIdf, count_many, count_whole
from models.text.places import Places
from models.text.scope import Scope, count_messages
from schemas.message import Message

Blocks = dict[str, tuple[TfIdf, NDArray[np.float32]]]  # by block: its features, and their weights
CARD_FILE = "linear.json"


class LinearCard(msgspec.Struct, frozen=True):
    """Format 1 has no card, and means these defaults."""

    one_against_rest: bool = False  # otherwise the scores are logits
    fields: tuple[str, ...] = ()
    places: Places | None = None

    def probabilities(self, scores: NDArray[np.floating]) -> Probabilities:
        return from_margins(scores) if self.one_against_rest else softmax(scores)


def count_blocks(messages: Sequence[Message], fields: Sequence[str] = ()) -> dict[str, csr_array]:
    blocks = {
        "all": count_messages(messages),
        "title": count_many([message.title for message in messages]),
    }
    if fields:
        values = [[f"{name}={value}" for name, value in m.extra_fields if name in fields] for m in messages]
        blocks["fields"] = count_whole(values)
    return blocks


def from_margins(margins: NDArray[np.floating]) -> Probabilities:
    """Probabilities from SVMs that each tell one label from the rest, aiming at +1 and -1.

    A sigmoid flattens towards +1, so two labels that both pass for right share the confidence, whichever
    is further ahead. The constants were chosen by cross-validation, and stored models depend on them.
    """
    return softmax(-3 * np.logaddexp(0, -3 * (margins + 0.5)))


class Linear:
    runtime = "NumPy"

    def __init__(
        self, blocks: Blocks, bias: NDArray[np.float32], scope: Scope | None, card: LinearCard
    ) -> None:
        self.blocks, self.bias, self.scope, self.card = blocks, bias, scope, card

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> Self:
        arrays = read_arrays(folder / "linear.safetensors")
        card = read_json(folder / CARD_FILE, LinearCard) if (folder / CARD_FILE).exists() else LinearCard()
        blocks = {
            name: (TfIdf(arrays[f"{name}.buckets"], arrays[f"{name}.scales"]), arrays[f"{name}.weights"])
            for name in count_blocks(CANARIES, card.fields)
        }
        scope = {name.removeprefix("scope."): arrays[name] for name in arrays if name.startswith("scope.")}
        return cls(blocks, arrays["bias"], Scope(**scope) if scope else None, card)

    def save(self, folder: Path) -> None:
        arrays = {
            f"{name}.{part}": array
            for name, (tfidf, weights) in self.blocks.items()
            for part, array in [("buckets", tfidf.buckets), ("scales", tfidf.scales), ("weights", weights)]
        }
        if self.scope:
            arrays |= {f"scope.{name}": array for name, array in self.scope.arrays.items()}
        write_arrays(folder / "linear.safetensors", arrays | {"bias": self.bias})
        write_json(folder / CARD_FILE, self.card)

    def predict(self, messages: Sequence[Message]) -> Prediction:
        scores = np.tile(self.bias, (len(messages), 1))
        off_topic = np.zeros(len(messages), bool)
        for start in range(0, len(messages), MAX_ROWS):
            rows = slice(start, start + MAX_ROWS)
            counts = count_blocks(messages[rows], self.card.fields)
            for name, (tfidf, weights) in self.blocks.items():
                scores[rows] += tfidf(counts[name]) @ weights
            if self.scope:
                off_topic[rows] = self.scope.excludes(counts["all"])
        probabilities = self.card.probabilities(scores)
        if self.card.places:
            probabilities = self.card.places(probabilities, messages)
        return Prediction.of(probabilities, "fast", off_topic)

    def warm(self) -> None:
        self.predict(CANARIES)
