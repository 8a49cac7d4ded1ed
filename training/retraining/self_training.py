"""Self-training (Ptr4BERT, sections 3.5 and 4.4.4): label some unlabelled messages, and fit again."""

import logging
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.loading import load_model
from models.members.ensemble import Merging, member_folder
from models.model import Prediction, Probabilities
from models.store.files import read_arrays, read_json, write_arrays
from schemas.message import Message
from schemas.recipe import EnsembleSettings
from schemas.translatable import translatable
from training.data.split import NO_LABEL
from training.job import Job
from training.members import fit_member
from training.progress import predict
from training.retraining.selection import by_confidence, by_cosine, sentence_vectors

log = logging.getLogger(__name__)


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
    merging = read_json(folder / "ensemble.json", Merging)
    members = [ask(member_folder(folder, index)) for index in range(merging.members)]
    return merging.combiner(members), members
