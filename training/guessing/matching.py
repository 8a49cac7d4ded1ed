"""Matches unlabelled messages with the units' descriptions. It reads no label, so it can leak none."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from models.members.linear import count_blocks
from models.text.ngrams import BITS, TfIdf, count_many, single_buckets
from schemas.message import Message
from training.data.folds import Indices

Floats = NDArray[np.floating]

_TITLE_WEIGHT = 0.6
_CHARACTER_WEIGHT = 0.5  # against a pair: 电 is in both 电力 and 电梯
_TOPICS = 100
_MOST_NEIGHBOURS, _MESSAGES_PER_NEIGHBOUR = 20, 100
_DOUBTFUL = 0.1  # of each unit's messages. Dropping more would lose whole duties
_PER_PHRASE, _PER_UNIT = 30, 1_000  # messages are kept up to whichever allows more


class Guess(NamedTuple):
    """The messages that seem to be one unit's."""

    messages: Indices
    shares: Floats  # of their worth, adding up to 1


def guess(descriptions: Sequence[Sequence[str]], messages: Sequence[Message], seed: int) -> list[Guess]:
    """One for each description, which is a list of phrases."""
    vectors, tfidf = _message_vectors(messages)
    phrases = _phrase_vectors(descriptions, tfidf)
    scores = np.stack([vectors @ normalize([each.sum(axis=0)])[0] for each in phrases], axis=1)
    # A long or vague description is a little like every message.
    scores /= np.sqrt(scores.mean(axis=0)) + 1e-9
    scores += _of_neighbours(scores, vectors, seed)
    second, first = np.sort(scores, axis=1)[:, -2:].T
    best, lead = scores.argmax(axis=1), first - second
    guesses = []
    for unit, own_phrases in enumerate(phrases):
        matches = _without_doubtful(np.flatnonzero((best == unit) & (lead > 0)), lead)
        kept, rivals = _closest_to_each_phrase((vectors[matches] @ own_phrases.T).toarray())
        # Each duty gets about the same share, or a unit's commonest would crowd out its others.
        worth = np.sqrt(lead[matches[kept]]) / rivals
        guesses.append(Guess(matches[kept], worth / worth.sum()))
    return guesses


def _message_vectors(messages: Sequence[Message]) -> tuple[csr_array, TfIdf]:
    counts = count_blocks(messages)
    frequency = np.bincount(counts["all"].indices, minlength=1 << BITS)
    buckets = np.flatnonzero(frequency >= (3 if len(messages) > 1_000 else 1)).astype(np.int32)
    idf = np.log((1 + len(messages)) / (1 + frequency[buckets])) + 1
    tfidf = TfIdf(buckets, idf.astype(np.float32))
    return normalize(tfidf(counts["all"]) + _TITLE_WEIGHT * tfidf(counts["title"])), tfidf


def _phrase_vectors(descriptions: Sequence[Sequence[str]], tfidf: TfIdf) -> list[csr_array]:
    """For each unit, a row for each phrase. An n-gram counts less the more units use it."""
    by_unit = [tfidf(_with_short_forms(phrases)) for phrases in descriptions]
    units_using = sum(phrases.sum(axis=0) > 0 for phrases in by_unit)
    worth = np.log((len(descriptions) + 1) / np.maximum(units_using, 1))
    worth[np.isin(tfidf.buckets, single_buckets())] *= _CHARACTER_WEIGHT
    return [normalize((phrases * worth).tocsr()) for phrases in by_unit]


def _with_short_forms(phrases: Sequence[str]) -> csr_array:
    """Chinese shortens a term to every other character: people write 医保 for 医疗保险."""
    odd, even = [phrase[::2] for phrase in phrases], [phrase[1::2] for phrase in phrases]
    return (count_many(phrases) + count_many(odd) + count_many(even)).sign()


def _of_neighbours(scores: Floats, vectors: csr_array, seed: int) -> Floats:
    """The mean scores of the messages nearest in topic, for one that uses none of the register's words."""
    neighbours = min(_MOST_NEIGHBOURS, len(scores) // _MESSAGES_PER_NEIGHBOUR)
    if neighbours < 2:
        return scores
    positions, strengths, _ = randomized_svd(vectors, _TOPICS, n_iter=2, random_state=seed)
    topics = normalize((positions * strengths)[:, 1:])  # the first is what all messages share
    means = []
    for part in np.array_split(topics, len(topics) // 500 + 1):
        nearest = np.argpartition(-(part @ topics.T), neighbours, axis=1)[:, :neighbours]
        means.append(scores[nearest].mean(axis=1))
    return np.concatenate(means)


def _without_doubtful(messages: Indices, lead: Floats) -> Indices:
    clearest_last = messages[np.argsort(lead[messages], kind="stable")]
    return clearest_last[int(_DOUBTFUL * len(messages)) :]


def _closest_to_each_phrase(similarity: Floats) -> tuple[Indices, NDArray[np.int64]]:
    """The rows to keep, and for each, how many are kept for the same phrase."""
    phrase, closest_first = similarity.argmax(axis=1), np.argsort(-similarity.max(axis=1), kind="stable")
    most = max(_PER_PHRASE, _PER_UNIT // similarity.shape[1])
    kept = np.concatenate(
        [closest_first[phrase[closest_first] == each][:most] for each in range(similarity.shape[1])]
    )
    return kept, np.bincount(phrase[kept])[phrase[kept]]
