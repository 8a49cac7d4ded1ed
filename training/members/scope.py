"""Learns which n-grams are typical of the training messages, against language at large."""

from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from models.model import Prediction
from models.store.files import write_arrays
from models.text.ngrams import BITS, count_many
from models.text.scope import SCOPE_FILE, Scope, count_messages, neutral_buckets
from training.data.folds import Fold, Folds
from training.job import Job

_SOURCE_WEIGHTS = np.array([0.1, 0.5])  # of the dictionary and the examples, where the messages have 1
_LEAST_LEEWAY = 0.25
_COMMON_WORD = 50  # sightings in jieba's corpus


def add_scope(job: Job, calibration: Prediction, folder: Path) -> Prediction:
    """Saves a scope beside a model that has none, and marks the calibration rows that it excludes."""
    if job.recipe.starts_linear or not job.recipe.off_topic_share:
        return calibration
    indices = np.setdiff1d(np.union1d(job.fitting_indices, job.calibration_indices), job.phrase_indices)
    rows = job.rows[indices]
    scope, excluded = fit_scope(count_messages(rows.messages), rows.groups, job.recipe.off_topic_share)
    write_arrays(folder / SCOPE_FILE, scope.arrays)
    return replace(calibration, off_topic=excluded[indices.searchsorted(job.calibration_indices)])


def fit_scope(counts: csr_array, groups: NDArray[np.int32], share: float) -> tuple[Scope, NDArray[np.bool_]]:
    """A scope that excludes at most about this share of messages like these, and which of these it would."""
    background = _background()
    used = np.bincount(counts.indices, minlength=1 << BITS) + background > 0
    used[neutral_buckets()] = False
    buckets = np.flatnonzero(used).astype(np.int32)
    present, background = counts[:, buckets].sign(), background[buckets]

    def typicality(sightings: NDArray[np.floating]) -> NDArray[np.float32]:
        sightings = sightings * (sightings > 1)
        return (np.log1p(sightings) - np.log1p(background * sightings.sum())).astype(np.float32)

    def score(fold: Fold) -> NDArray[np.float32]:
        return present[fold.held_out] @ typicality(present[fold.fitted].sum(axis=0))

    # Out of fold, because a message is always typical of itself.
    scores = Folds(groups).predict(score) / present.sum(axis=1).clip(1)
    rare, usual = np.quantile(scores, [share, 0.5], method="lower")
    # Where all messages are much alike, such as filled-in forms, a few new words must not be too many.
    least = np.array([min(rare, usual - _LEAST_LEEWAY * abs(usual)) - 1e-4], np.float32)
    return Scope(buckets, typicality(present.sum(axis=0)), least), scores <= least


@cache
def _background() -> NDArray[np.float32]:
    """Each bucket's share of the words of a Chinese dictionary, and of chat, spam and shoppers' talk."""
    jieba = find_spec("jieba")  # importing it would take longer than reading its dictionary
    assert jieba and jieba.origin
    entries = Path(jieba.origin).with_name("dict.txt").read_text(encoding="utf-8").split()
    words = np.array(entries[0::3], object)  # each line is a word, its frequency and its part of speech
    frequencies = np.array(entries[1::3], object).astype(np.float32)
    common = frequencies >= _COMMON_WORD
    lines = Path(__file__).with_name("off_topic.txt").read_text(encoding="utf-8").splitlines()
    in_dictionary = count_many(words[common].tolist()).T @ frequencies[common]
    in_examples = count_many([line for line in lines if not line.startswith("#")]).sign().sum(axis=0)
    sources = np.stack([in_dictionary, in_examples])
    sources[:, neutral_buckets()] = 0
    return (_SOURCE_WEIGHTS / sources.sum(axis=1) @ sources).astype(np.float32)
