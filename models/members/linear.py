"""The `fast` member: a linear model on character n-grams of the whole message and of its title."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from models.model import CANARIES, Prediction, softmax
from models.runtimes import Hardware
from models.store.files import read_arrays, write_arrays
from models.text.ngrams import MAX_ROWS, TfIdf, count
from models.text.scope import Scope
from schemas.message import Message

Blocks = dict[str, tuple[TfIdf, NDArray[np.float32]]]  # by field: its features, and their weights


def fields(messages: Sequence[Message]) -> dict[str, list[str]]:
    return {"all": [f"{m.title} {m.text}" for m in messages], "title": [m.title for m in messages]}


class Linear:
    runtime = "NumPy"

    def __init__(self, blocks: Blocks, bias: NDArray[np.float32], scope: Scope | None) -> None:
        self.blocks, self.bias, self.scope = blocks, bias, scope

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> Self:
        arrays = read_arrays(folder / "linear.safetensors")
        blocks = {
            name: (TfIdf(arrays[f"{name}.buckets"], arrays[f"{name}.scales"]), arrays[f"{name}.weights"])
            for name in fields([])
        }
        scope = {name.removeprefix("scope."): arrays[name] for name in arrays if name.startswith("scope.")}
        return cls(blocks, arrays["bias"], Scope(**scope) if scope else None)

    def save(self, folder: Path) -> None:
        arrays = {
            f"{name}.{part}": array
            for name, (tfidf, weights) in self.blocks.items()
            for part, array in [("buckets", tfidf.buckets), ("scales", tfidf.scales), ("weights", weights)]
        }
        if self.scope:
            arrays |= {f"scope.{name}": array for name, array in self.scope.arrays.items()}
        write_arrays(folder / "linear.safetensors", arrays | {"bias": self.bias})

    def predict(self, messages: Sequence[Message]) -> Prediction:
        scores = np.tile(self.bias, (len(messages), 1))
        off_topic = np.zeros(len(messages), bool)
        for start in range(0, len(messages), MAX_ROWS):
            rows = slice(start, start + MAX_ROWS)
            counts = {name: count(texts) for name, texts in fields(messages[rows]).items()}
            for name, (tfidf, weights) in self.blocks.items():
                scores[rows] += tfidf(counts[name]) @ weights
            if self.scope:
                off_topic[rows] = self.scope.excludes(counts["all"])
        return Prediction.of(softmax(scores), "fast", off_topic)

    def warm(self) -> None:
        self.predict(CANARIES)
