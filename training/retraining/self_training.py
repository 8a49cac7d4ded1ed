"""Self-training (Ptr4BERT, sections 3.5 and 4.4.4): label some unlabelled messages, and fit again."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from models.loading import load_model
from models.members.ensemble import EnsembleCard, member_folder
from models.members.linear import count_blocks
from models.model import Prediction, Probabilities
from models.store.files import read_arrays, read_json, write_arrays
from schemas.message import Message
from schemas.recipe import EnsembleSettings
from schemas.translatable import translatable
from training.data.split import NO_LABEL
from training.job import Job
from training.members import fit_member
from training.progress import predict

log = logging.getLogger(__name__)

_DIMENSIONS = 128


def self_train(job: Job, folder: Path) -> Prediction:
    """Like `fit_member`, which is all that it does when there are no unlabelled messages."""
    settings = job.recipe.self_training
    rounds = settings.rounds if len(job.unlabelled) else 0
    given = np.full(len(job.unlabelled), NO_LABEL)
    for number in range(rounds):
        saved = job.scratch / f"round-{number}.safetensors"
        if not saved.exists():
            fit_member(job.recipe.model, replace(_with_labels(job, given), stage=saved.stem), folder)
            write_arrays(saved, {"given": _label_more(job, folder, given, rounds - number)})
        given = read_arrays(saved)["given"]
        labelled = int((given != NO_LABEL).sum())
        log.info("Round %d of %d: %d of %d messages labelled", number + 1, rounds, labelled, len(given))
        job.note(folder, self_labelled=labelled)
    return fit_member(job.recipe.model, _with_labels(job, given), folder)


def _with_labels(job: Job, given: NDArray[np.int64]) -> Job:
    """`given` has a target, or NO_LABEL, for each unlabelled row. Those with one are fitted on."""
    targets = job.rows.targets.copy()
    targets[job.unlabelled_indices] = given
    fitting = np.concatenate([job.fitting_indices, job.unlabelled_indices[given != NO_LABEL]])
    return replace(job, rows=replace(job.rows, targets=targets), fitting_indices=fitting)


def _label_more(job: Job, folder: Path, given: NDArray[np.int64], rounds_left: int) -> NDArray[np.int64]:
    settings = job.recipe.self_training
    waiting = np.flatnonzero(given == NO_LABEL)
    wanted = math.ceil(len(waiting) / rounds_left)
    if not wanted:
        return given
    if settings.selection == "cosine":
        vectors = sentence_vectors(job.fitting.messages + job.unlabelled.messages, job.recipe.seed)
        fitting, unlabelled = np.split(vectors, [len(job.fitting)])
        labelled = np.concatenate([fitting, unlabelled[given != NO_LABEL]])
        chosen = waiting[by_cosine(labelled, unlabelled[waiting], wanted)]
        merged, _ = _predict(job, folder, job.unlabelled[chosen].messages)
    else:
        merged, members = _predict(job, folder, job.unlabelled[waiting].messages)
        priors = np.bincount(job.fitting.targets, minlength=len(job.labels)) / len(job.fitting)
        best = by_confidence(merged, members, priors, wanted, settings.min_confidence)
        chosen, merged = waiting[best], merged[best]
    given = given.copy()
    given[chosen] = merged.argmax(axis=1)
    return given


def _predict(job: Job, folder: Path, messages: list[Message]) -> tuple[Probabilities, list[Probabilities]]:
    """The whole model's probabilities, with nothing settled early, and each member's."""

    def ask(member: Path) -> Probabilities:
        step = translatable("labelling", "Labelling")
        return predict(step, load_model(member, job.hardware), messages, len(job.labels)).probabilities

    if not isinstance(job.recipe.model, EnsembleSettings):
        only = ask(folder)
        return only, [only]
    card = read_json(folder / "ensemble.json", EnsembleCard)
    members = [ask(member_folder(folder, index)) for index in range(card.members)]
    return card.combiner(members), members


def sentence_vectors(messages: Sequence[Message], seed: int) -> NDArray[np.float32]:
    """Unit vectors from TF-IDF, which every recipe can afford. The paper leaves their source open."""
    counts = count_blocks(messages)["all"]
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
