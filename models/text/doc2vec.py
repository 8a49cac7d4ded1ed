"""Doc2Vec inference (Le and Mikolov, 2014) that gives a text the same vector every time.

gensim's `infer_vector` starts from Python's salted hash of the text, and samples from a generator that
every call moves on. Its inner loop is used here, from zero and with a fresh generator.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from gensim.models.doc2vec import Doc2Vec
from gensim.models.doc2vec_inner import train_document_dbow, train_document_dm
from numpy.typing import NDArray

from models.store.files import read_arrays, read_json, write_arrays, write_json


class Doc2VecCard(msgspec.Struct, frozen=True):
    settings: dict[str, Any]  # gensim's
    counts: dict[str, int]  # in the order of the weights' rows


class DocumentVectors:
    def __init__(self, card: Doc2VecCard, weights: dict[str, NDArray[np.float16]]) -> None:
        self.card, self.weights = card, weights
        self._model = model = Doc2Vec(**card.settings, min_count=1, sorted_vocab=0)
        model.build_vocab_from_freq(card.counts)
        model.syn1neg = weights["outputs"].astype(np.float32)
        if model.dm:
            model.wv.vectors = weights["words"].astype(np.float32)

    @classmethod
    def load(cls, folder: Path) -> Self:
        card = read_json(folder / "doc2vec.json", Doc2VecCard)
        return cls(card, read_arrays(folder / "doc2vec.safetensors"))

    def save(self, folder: Path) -> None:
        write_json(folder / "doc2vec.json", self.card)
        write_arrays(folder / "doc2vec.safetensors", self.weights)

    def __call__(self, words: Sequence[str]) -> NDArray[np.float32]:
        """Scaled to a mean square of one, since the attributes already tell the text's length."""
        model = self._model
        model.random = np.random.RandomState(0)
        vector = np.zeros((1, model.vector_size), np.float32)
        # gensim frees its own buffers before it uses them.
        work, context = np.zeros((2, model.vector_size), np.float32)
        descend = partial(train_document_dm, neu1=context) if model.dm else train_document_dbow
        for rate in np.linspace(model.alpha, model.min_alpha, model.epochs):
            descend(
                model,
                words,
                [0],
                rate,
                work,
                learn_words=False,
                learn_hidden=False,
                doctag_vectors=vector,
                doctags_lockf=np.ones(1, np.float32),
            )
        return vector[0] / (np.sqrt(np.mean(vector**2)) + 1e-12)
