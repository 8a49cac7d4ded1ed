"""Which unlabelled messages join the training rows in a round of self-training."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from models.members.linear import fields
from models.model import Probabilities
from models.text.ngrams import count_many
from schemas.message import Message

_DIMENSIONS = 128


def sentence_vectors(messages: Sequence[Message], seed: int) -> NDArray[np.float32]:
    """Unit vectors from TF-IDF, which every recipe can afford. The paper leaves their source open."""
    counts = count_many(fields(messages)["all"])
    tfidf = TfidfTransformer(sublinear_tf=True).fit_transform(counts[:, np.unique(counts.indices)])
    svd = TruncatedSVD(min(_DIMENSIONS, *tfidf.shape), n_iter=2, random_state=seed)
    return normalize(svd.fit_transform(tfidf))


def by_cosine(labelled: NDArray[np.float32], waiting: NDArray[np.float32], wanted: int) -> NDArray[np.int64]:
    """The Ptr4BERT paper's rule (section 3.5): the messages closest to any labelled one."""
    nearest = [(part @ labelled.T).max(axis=1) for part in np.array_split(waiting, len(waiting) // 1024 + 1)]
    return np.argsort(-np.concatenate(nearest), kind="stable")[:wanted]


def by_confidence(
    merged: Probabilities,
    members: Sequence[Probabilities],
    priors: NDArray[np.float64],
    wanted: int,
    floor: float,
) -> NDArray[np.int64]:
    """The surest messages on which all members agree, each label held to its share of the labelled rows."""
    labels, confidence = merged.argmax(axis=1), merged.max(axis=1)
    unanimous = np.all([member.argmax(axis=1) == labels for member in members], axis=0)
    eligible = unanimous & (confidence >= floor)
    ranked = np.argsort(-confidence, kind="stable")
    ranked = ranked[eligible[ranked]]
    quotas = np.ceil(priors * wanted).astype(int)
    return np.concatenate([ranked[labels[ranked] == label][:quota] for label, quota in enumerate(quotas)])
