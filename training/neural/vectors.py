"""Learns word and document vectors with gensim, on one thread so that a seed gives one result."""

from collections.abc import Sequence

import numpy as np
from gensim.models import Doc2Vec, Word2Vec
from gensim.models.doc2vec import TaggedDocument
from numpy.typing import NDArray

from models.model import Ids
from models.text.doc2vec import Doc2VecCard, DocumentVectors
from schemas.recipe import NetworkSettings, StackTextSettings


def fit_word_vectors(
    sequences: Sequence[Ids], settings: NetworkSettings, seed: int
) -> tuple[list[int], NDArray[np.float32]]:
    """The ids that occur, and their vectors, centred: a small corpus gives them all one large common part."""
    vectors = Word2Vec(
        [list(map(str, ids.tolist())) for ids in sequences],
        vector_size=settings.dimension,
        sg=settings.vectors == "skip-gram",
        window=settings.window,
        epochs=settings.vector_epochs,
        min_count=1,
        workers=1,
        seed=seed,
    ).wv
    return list(map(int, vectors.index_to_key)), vectors.vectors - vectors.vectors.mean(axis=0)


def fit_document_vectors(
    documents: Sequence[Sequence[str]], words: list[str], settings: StackTextSettings, seed: int
) -> DocumentVectors:
    """Only the given words are learnt."""
    is_dm = settings.doc2vec == "dm"
    shared = {"vector_size": settings.dimension, "dm": is_dm, "epochs": settings.vector_epochs}
    known = set(words)
    kept = [[word for word in document if word in known] for document in documents]
    tagged = [TaggedDocument(document, [number]) for number, document in enumerate(kept)]
    model = Doc2Vec(tagged, **shared, min_count=1, workers=1, seed=seed)
    counts = {word: int(model.wv.get_vecattr(word, "count")) for word in model.wv.index_to_key}
    weights = {"outputs": model.syn1neg} | ({"words": model.wv.vectors} if model.dm else {})
    halved = {name: array.astype(np.float16) for name, array in weights.items()}
    return DocumentVectors(Doc2VecCard(shared, counts), halved)
