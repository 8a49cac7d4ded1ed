"""The `fast` member: a linear model on character n-grams of the whole message and of its title."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from models.files import read_arrays, write_arrays
from models.model import CANARIES, Prediction, softmax
from models.ngrams import MAX_ROWS, TfIdf, count
from models.runtimes import Hardware
from schemas.message import Message


def fields(messages: Sequence[Message]) -> dict[str, list[str]]:
    return {"all": [f"{m.title} {m.text}" for m in messages], "title": [m.title for m in messages]}


class Linear:
    runtime = "NumPy"

    def __init__(
        self, blocks: dict[str, tuple[TfIdf, NDArray[np.float32]]], bias: NDArray[np.float32]
    ) -> None:
        self.blocks, self.bias = blocks, bias

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> Self:
        arrays = read_arrays(folder / "linear.safetensors")
        blocks = {
            name: (TfIdf(arrays[f"{name}.buckets"], arrays[f"{name}.scales"]), arrays[f"{name}.weights"])
            for name in fields([])
        }
        return cls(blocks, arrays["bias"])

    def save(self, folder: Path) -> None:
        arrays = {
            f"{name}.{part}": array
            for name, (tfidf, weights) in self.blocks.items()
            for part, array in [("buckets", tfidf.buckets), ("scales", tfidf.scales), ("weights", weights)]
        }
        write_arrays(folder / "linear.safetensors", arrays | {"bias": self.bias})

    def predict(self, messages: Sequence[Message]) -> Prediction:
        scores = np.tile(self.bias, (len(messages), 1))
        for start in range(0, len(messages), MAX_ROWS):
            rows = slice(start, start + MAX_ROWS)
            for name, texts in fields(messages[rows]).items():
                tfidf, weights = self.blocks[name]
                scores[rows] += tfidf(count(texts)) @ weights
        return Prediction.of(softmax(scores), "fast")

    def warm(self) -> None:
        self.predict(CANARIES)
