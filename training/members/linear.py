"""Fits the `fast` member: a linear SVM on TF-IDF scaled by class salience."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, hstack, vstack
from sklearn.svm import LinearSVC

from models.members.linear import Linear, fields
from models.model import Prediction
from models.ngrams import MAX_ROWS, TfIdf, count
from schemas.recipe import LinearSettings
from training.members import Job
from training.progress import chunks
from training.salience import salience
from training.split import Examples


def fit(settings: LinearSettings, job: Job, folder: Path) -> Prediction:
    twin = fit_linear(settings, job.fitting, job)
    # Fitting is cheap, so the twin is judged and the calibration rows are not wasted. A model that
    # only labels the next round must not see them, or they would leak through its labels.
    (fit_linear(settings, job.fitting + job.calibration, job) if job.final else twin).save(folder)
    return job.judge(twin)


def fit_linear(settings: LinearSettings, examples: Examples, job: Job) -> Linear:
    emphasis = {"all": 1.0, "title": settings.title_weight}
    counts = {
        name: vstack([count(chunk) for chunk in chunks(texts, MAX_ROWS)], format="csr")
        for name, texts in fields(examples.messages).items()
    }
    tfidfs = {name: _fit_tfidf(block, examples) for name, block in counts.items()}
    features = hstack([tfidfs[name](block) * emphasis[name] for name, block in counts.items()], format="csr")
    svm = LinearSVC(C=settings.c, tol=1e-2, dual=True, random_state=job.recipe.seed).fit(
        features, examples.targets
    )

    # With two classes, scikit-learn keeps one column: the second class against the first.
    signs = np.array([-1, 1] if len(svm.classes_) == 2 else 1, np.float32)
    weights = np.zeros((features.shape[1], len(job.labels)), np.float32)
    weights[:, svm.classes_] = svm.coef_.T.astype(np.float32) * signs
    bias = np.full(len(job.labels), -10, np.float32)  # a label with no rows here is never chosen
    bias[svm.classes_] = svm.intercept_ * signs
    parts = np.split(weights, [len(tfidfs["all"].buckets)])
    return Linear(
        {name: (tfidfs[name], part * emphasis[name]) for name, part in zip(counts, parts, strict=True)}, bias
    )


def _fit_tfidf(counts: csr_array, examples: Examples) -> TfIdf:
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    # A feature seen once teaches little, unless there is next to nothing else to learn from.
    buckets = np.flatnonzero(frequency >= (2 if len(examples) >= 100 else 1)).astype(np.int32)
    idf = np.log((1 + len(examples)) / (1 + frequency[buckets])) + 1
    scales = np.sqrt(idf * (salience(counts[:, buckets].sign(), examples.targets) + 0.02))
    return TfIdf(buckets, scales.astype(np.float32))
