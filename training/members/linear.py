"""Fits the `fast` member: a linear SVM on TF-IDF scaled by class salience.

Unlabelled messages show which n-grams occur together. The SVM is also given those topics (latent
semantic analysis), and their weights are then folded into the n-grams', so serving costs no more.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, vstack
from sklearn.svm import LinearSVC
from sklearn.utils.extmath import randomized_svd

from models.members.linear import Linear, fields
from models.model import Prediction
from models.ngrams import MAX_ROWS, TfIdf, count
from schemas.message import Message
from schemas.recipe import LinearSettings
from training.members import Job
from training.progress import chunks
from training.salience import salience
from training.split import Examples

_MOST_UNLABELLED = 20_000
_LONG_TEXT = 150  # characters


def fit(settings: LinearSettings, job: Job, folder: Path) -> Prediction:
    twin = fit_linear(settings, job.fitting, job)
    # Fitting is cheap, so the twin is judged and the calibration rows are not wasted. A model that
    # labels unlabelled messages must not see them, or they would leak through its labels.
    (fit_linear(settings, job.fitting + job.calibration, job) if job.final else twin).save(folder)
    return job.judge(twin)


def count_fields(messages: Sequence[Message]) -> dict[str, csr_array]:
    return {
        name: vstack([count(chunk) for chunk in chunks(texts, MAX_ROWS)], format="csr")
        for name, texts in fields(messages).items()
    }


def fit_linear(settings: LinearSettings, examples: Examples, job: Job) -> Linear:
    unlabelled = job.unlabelled.where(~np.isin(job.unlabelled.groups, examples.groups)).messages
    unlabelled = unlabelled[:: len(unlabelled) // _MOST_UNLABELLED + 1] if settings.topics else []
    emphasis = {"all": 1.0, "title": settings.title_weight}
    counts = count_fields(examples.messages + unlabelled)
    tfidfs = {name: _fit_tfidf(block, examples) for name, block in counts.items()}
    everything = hstack(
        [tfidfs[name](block) * emphasis[name] for name, block in counts.items()], format="csr"
    )

    features = everything[: len(examples)]
    if len(job.unlabelled) and settings.topics:
        topics = _topics(everything, settings.topics, job.recipe.seed)
        weights, bias = _fit_svm(
            hstack([features, csr_array(features @ topics)], format="csr"), examples, settings, job
        )
        weights = weights[: len(topics)] + topics @ weights[len(topics) :]
    else:
        weights, bias = _fit_svm(features, examples, settings, job)
    parts = dict(zip(counts, np.split(weights, [len(tfidfs["all"].buckets)]), strict=True))
    return Linear({name: (tfidfs[name], part * emphasis[name]) for name, part in parts.items()}, bias)


def _fit_tfidf(counts: csr_array, examples: Examples) -> TfIdf:
    """The examples are the first rows of the counts. Any others are unlabelled."""
    rows = counts.shape[0]
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    # A rare feature teaches little, unless there is next to nothing else to learn from.
    buckets = np.flatnonzero(frequency >= (1 if rows < 100 else 2 if rows < 10_000 else 3)).astype(np.int32)
    idf = np.log((1 + rows) / (1 + frequency[buckets])) + 1
    present = counts[: len(examples)][:, buckets].sign()
    return TfIdf(buckets, np.sqrt(idf * (salience(present, examples.targets) + 0.02)).astype(np.float32))


def _topics(features: csr_array, wanted: int, seed: int) -> NDArray[np.float32]:
    """A matrix from n-grams to topics, scaled so that a message's topics weigh as much as its n-grams."""
    _, strengths, directions = randomized_svd(features, wanted, n_iter=2, random_state=seed)
    scale = np.sqrt(features.shape[0] / strengths.sum() / np.maximum(strengths, 1e-3))
    return (directions.T * scale).astype(np.float32)


def _fit_svm(
    features: csr_array, examples: Examples, settings: LinearSettings, job: Job
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    # On validation rows, long texts did best with a harder margin fitted over all labels at once.
    long = np.mean([len(message.text) for message in examples.messages]) >= _LONG_TEXT
    c, method = (1.5, "crammer_singer") if long else (0.5, "ovr")
    c = c if settings.c == "auto" else settings.c
    svm = LinearSVC(C=c, multi_class=method, tol=1e-2, dual=True, random_state=job.recipe.seed)
    svm.fit(features, examples.targets)
    # With two classes, scikit-learn keeps one column: the second class against the first.
    signs = np.array([-1, 1] if len(svm.classes_) == 2 else 1, np.float32)
    weights = np.zeros((features.shape[1], len(job.labels)), np.float32)
    weights[:, svm.classes_] = svm.coef_.T.astype(np.float32) * signs
    bias = np.full(len(job.labels), -10, np.float32)  # a label with no rows here is never chosen
    bias[svm.classes_] = svm.intercept_ * signs
    return weights, bias
