"""The two ways to fit a linear member. Each gives a weight for every feature and label, and a bias."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC

Floats = NDArray[np.float32]


def fit_svm(
    features: csr_array,
    targets: NDArray[np.int64],
    worth: NDArray[np.float64],
    labels: int,
    c: float,
    seed: int,
) -> tuple[Floats, Floats]:
    """One SVM for each label, against the rest. `worth` is each row's weight."""
    svm = LinearSVC(C=c, tol=0.1, dual=True, random_state=seed).fit(features, targets, worth)
    # With two classes, scikit-learn keeps one column: the second class against the first.
    signs = np.array([-1, 1] if len(svm.classes_) == 2 else 1, np.float32)
    weights = np.zeros((features.shape[1], labels), np.float32)
    weights[:, svm.classes_] = svm.coef_.T.astype(np.float32) * signs
    # A label with no rows here is never chosen, and is too far off to pull the temperature flat.
    bias = np.full(labels, -60, np.float32)
    bias[svm.classes_] = svm.intercept_ * signs
    return weights, bias


def fit_bayes(
    features: csr_array, targets: NDArray[np.int64], worth: NDArray[np.float64], labels: int
) -> tuple[Floats, Floats]:
    """Naive Bayes: how much commoner a feature is under a label than overall.

    Alone it is weaker than the SVM, but it errs differently, above all on small labels. Each label is
    smoothed with an average label's amount of everyone's text, which scikit-learn's cannot do.
    """
    by_label = csr_array(
        (worth.astype(np.float32), (np.arange(len(targets)), targets)), (len(targets), labels)
    )
    seen = (features.T @ by_label).toarray()
    smoothing = seen.sum(axis=1, keepdims=True) / labels + np.float32(1e-9)
    weights = np.log1p(seen / smoothing) - np.log1p(seen.sum(axis=0) / smoothing.sum())
    return weights, np.zeros(labels, np.float32)
