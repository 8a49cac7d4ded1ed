"""Adds rows for the units that have few or none: phrases from the register, and messages that match them.

These stand-ins are only ever fitted on. They join no share, so no threshold and no gate counts them, and
they are never stored: each training guesses afresh.
"""

import logging
from dataclasses import replace

import msgspec
import numpy as np
from numpy.typing import NDArray

from schemas.message import Message
from schemas.recipe import OFF_TOPIC_SHARE, LinearSettings, members_of
from training.data.split import Dataset
from training.guessing.descriptions import phrases
from training.guessing.matching import guess
from training.job import Job

log = logging.getLogger(__name__)

Worth = NDArray[np.float64]  # for each label: how many real rows each kind of stand-in counts as, in all

_MOST_WORTH, _LEAST_WORTH = 60, 10
_HALVED_BY = 10  # real rows
# The median of the units that have rows, from which the register has little more to teach.
_ENOUGH_WITH_DUTIES, _ENOUGH_WITH_NAMES = 100, 15
_TOPPED_UP_TO = 0.2  # of the median unit's rows
_MOST_MESSAGES = 10_000


def with_stand_ins(job: Job) -> Job:
    real = np.concatenate([job.fitting_indices, job.calibration_indices])
    worth = _worth(job, np.bincount(job.rows.targets[real], minlength=len(job.labels)))
    if not worth.any():
        return job
    log.info("%d unit(s) have few rows, so they learn from the register too", np.count_nonzero(worth))
    job = _with_phrases(_with_guesses(job, worth), worth)
    stand_ins = np.setdiff1d(job.fitting_indices, real)
    return _linear_only(job) if job.weights[stand_ins].sum() > len(real) else job


def _linear_only(job: Job) -> Job:
    """There are too few real rows to weigh members by, and topics fitted to guesses rank candidates worse."""
    first = members_of(job.recipe.model)[0]
    if not isinstance(first, LinearSettings):
        first = LinearSettings(off_topic_share=job.recipe.off_topic_share)
    log.info("Only a linear model is trained, until there are more labelled rows")
    model = msgspec.structs.replace(first, topics=0)
    return replace(
        job, recipe=msgspec.structs.replace(job.recipe, model=model, off_topic_share=OFF_TOPIC_SHARE)
    )


def _worth(job: Job, rows: NDArray[np.int64]) -> Worth:
    """While rows are scarce, every unit gets the same: one with less would lose its messages to the rest.

    Later, only a unit that is far behind the others gets any.
    """
    enough = _ENOUGH_WITH_DUTIES if any(unit.duties for unit in job.register) else _ENOUGH_WITH_NAMES
    usual = np.median(rows[rows > 0]) if rows.any() else 0
    for_all = max(_LEAST_WORTH, _MOST_WORTH / (1 + rows.sum() / _HALVED_BY)) if usual < enough else 0
    top_up = min(_MOST_WORTH, _TOPPED_UP_TO * usual) - rows
    listed = [label in job.register for label in job.labels]
    return np.where(listed, np.maximum(for_all, top_up), 0)


def _with_guesses(job: Job, worth: Worth) -> Job:
    asked = job.unlabelled_indices[:: len(job.unlabelled) // _MOST_MESSAGES + 1]
    if not len(asked):
        return job
    # Units that have enough rows take part too, so that their messages are not given to the others.
    descriptions = [phrases(job.register.unit(label)) for label in job.labels]
    guesses = guess(descriptions, job.rows[asked].messages, job.recipe.seed)
    for target in np.flatnonzero(worth):
        rows, shares = asked[guesses[target].messages], guesses[target].shares
        guessed = replace(job.rows[rows], targets=np.full(len(rows), target))
        job = _also_fitting(job, guessed, np.minimum(1, worth[target] * shares))
        job = replace(job, unlabelled_indices=np.setdiff1d(job.unlabelled_indices, rows))
    return job


def _with_phrases(job: Job, worth: Worth) -> Job:
    first = len(job.rows)
    for target in np.flatnonzero(worth):
        messages = [Message(text=each, title=each) for each in phrases(job.register.unit(job.labels[target]))]
        groups = job.rows.groups.max(initial=0) + 1 + np.arange(len(messages), dtype=np.int32)  # one each
        rows = Dataset(messages, np.full(len(messages), target), groups)
        job = _also_fitting(job, rows, np.full(len(rows), min(1, worth[target] / len(rows))))
    return replace(job, phrase_indices=np.arange(first, len(job.rows)))


def _also_fitting(job: Job, rows: Dataset, weights: NDArray[np.floating]) -> Job:
    return replace(
        job,
        rows=Dataset(
            job.rows.messages + rows.messages,
            np.concatenate([job.rows.targets, rows.targets]),
            np.concatenate([job.rows.groups, rows.groups]),
        ),
        weights=np.concatenate([job.weights, weights]),
        fitting_indices=np.concatenate([job.fitting_indices, len(job.rows) + np.arange(len(rows))]),
    )
