"""A linear model on TF-IDF scaled by class salience, fitted on any part of rows that are counted once.

Unlabelled messages show which n-grams occur together. The SVM is also given those topics (latent
semantic analysis), and their weights are then folded into the n-grams', so serving costs no more.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from models.members.linear import Blocks, count_blocks
from models.text.ngrams import BITS, TfIdf
from schemas.message import Message
from schemas.recipe import LinearSettings
from training.data.folds import Fold, Indices
from training.data.split import Dataset
from training.members.linear_methods import Floats, fit_bayes, fit_svm
from training.members.salience import salience

_MOST_UNLABELLED = 20_000
_MOST_WEIGHTS = 20_000_000  # in a block: with hundreds of labels, only the commonest n-grams are kept
_C = 1.0
_FIELDS_WEIGHT = 0.5


class LinearFitter:
    def __init__(
        self,
        settings: LinearSettings,
        rows: Dataset,
        unlabelled: Sequence[Message],
        labels: int,
        seed: int,
        row_weights: NDArray[np.float64] | None = None,
    ) -> None:
        self._row_weights = np.ones(len(rows)) if row_weights is None else row_weights
        self._settings, self._targets, self._labels, self._seed = settings, rows.targets, labels, seed
        self._emphasis = {"all": 1.0, "title": settings.title_weight, "fields": _FIELDS_WEIGHT}
        unlabelled = unlabelled[:: len(unlabelled) // _MOST_UNLABELLED + 1] if settings.topics else []
        self.counts = count_blocks([*rows.messages, *unlabelled], settings.fields)
        everything = len(rows) + len(unlabelled)
        # A rare feature teaches little, unless there is next to nothing else to learn from.
        self._least = 1 if everything < 100 else 2 if everything < 10_000 else 3
        self._buckets = {name: self._common_buckets(counts) for name, counts in self.counts.items()}
        self._terms = {name: counts[:, self._buckets[name]] for name, counts in self.counts.items()}
        for terms in self._terms.values():
            terms.data = 1 + np.log(terms.data)
        self._unlabelled = np.arange(len(rows), everything)

    def scores(self, fold: Fold) -> Floats:
        scales = self._scales(fold.fitted)
        weights, bias = self._fit(scales, fold.fitted)
        return self._features(scales, fold.held_out) @ weights + bias

    def blocks(self, fitted: Indices) -> tuple[Blocks, Floats]:
        scales = self._scales(fitted)
        weights, bias = self._fit(scales, fitted)
        parts = np.split(weights, np.cumsum([len(scale) for scale in scales.values()])[:-1])
        blocks = {}
        for (name, scale), part in zip(scales.items(), parts, strict=True):
            kept = scale > 0
            blocks[name] = TfIdf(self._buckets[name][kept], scale[kept]), part[kept] * self._emphasis[name]
        return blocks, bias

    def _common_buckets(self, counts: csr_array) -> NDArray[np.int32]:
        frequency = np.bincount(counts.indices, minlength=1 << BITS)
        buckets = np.flatnonzero(frequency >= self._least)
        commonest = np.argsort(-frequency[buckets], kind="stable")[: _MOST_WEIGHTS // self._labels]
        return np.sort(buckets[commonest]).astype(np.int32)

    def _scales(self, rows: Indices) -> dict[str, Floats]:
        scales = {}
        for name, terms in self._terms.items():
            present = terms[rows].sign()
            frequency = present.sum(axis=0) + terms[self._unlabelled].sign().sum(axis=0)
            idf = np.log((1 + len(rows) + len(self._unlabelled)) / (1 + frequency)) + 1
            worth = idf * (salience(present, self._targets[rows]) + 0.02) * (frequency >= self._least)
            scales[name] = np.sqrt(worth).astype(np.float32)
        return scales

    def _features(self, scales: dict[str, Floats], rows: Indices) -> csr_array:
        blocks = []
        for name, scale in scales.items():
            block = self._terms[name][rows]
            block.data *= scale[block.indices]
            block.eliminate_zeros()
            blocks.append(normalize(block, copy=False) * self._emphasis[name] if len(scale) else block)
        return hstack(blocks, format="csr")

    def _fit(self, scales: dict[str, Floats], fitted: Indices) -> tuple[Floats, Floats]:
        features = self._features(scales, fitted)
        truth = self._targets[fitted], self._row_weights[fitted], self._labels
        if self._settings.method == "bayes":
            return fit_bayes(features, *truth)
        c = _C if self._settings.c == "auto" else self._settings.c
        if not len(self._unlabelled):
            return fit_svm(features, *truth, c, self._seed)
        # Found again for each fit, because the scales depend on the labels of the fitted rows.
        everything = self._features(scales, np.arange(len(self._targets) + len(self._unlabelled)))
        topics = _topics(everything, self._settings.topics, self._seed)
        with_topics = hstack([features, csr_array(features @ topics)], format="csr")
        weights, bias = fit_svm(with_topics, *truth, c, self._seed)
        return weights[: len(topics)] + topics @ weights[len(topics) :], bias


def _topics(features: csr_array, wanted: int, seed: int) -> Floats:
    """A matrix from n-grams to topics, scaled so that a message's topics weigh as much as its n-grams."""
    _, strengths, directions = randomized_svd(features, wanted, n_iter=2, random_state=seed)
    scale = np.sqrt(features.shape[0] / strengths.sum() / np.maximum(strengths, 1e-3))
    return np.ascontiguousarray(directions.T * scale, np.float32)
