"""Decides whether a candidate may replace the current version, from their answers on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from schemas.config.sidecar import Gate
from schemas.stored import Comparison, Mistake, Scores, StoredRow
from schemas.translatable import Text, translatable

CLEARLY = 0.05  # the chance of so lopsided a count between two equally good versions
MOST_TAKEN = 0.2  # of the rows, by new departments, before a person must look
ROUNDING = 1e-9
QUOTED_MISTAKES, OPENING = 50, 40


@dataclass(frozen=True)
class Answers:
    """One version's decisions on the gate's rows."""

    version: str
    labels: frozenset[str]
    target_accuracy: float
    predicted: NDArray[np.str_]
    dispatched: NDArray[np.bool_]
    rightly_dispatched: NDArray[np.bool_]  # to the true unit, or to one above it
    without_rows: frozenset[str] = frozenset()  # labels that it knows only from the register


@dataclass
class Verdict:
    refusals: list[Text] = field(default_factory=list)
    doubts: list[Text] = field(default_factory=list)  # what only a person can settle
    comparisons: list[Comparison] = field(default_factory=list)


def judge(
    rows: Sequence[StoredRow], candidate: Answers, current: Answers, earlier: Sequence[Answers], gate: Gate
) -> Verdict:
    verdict = Verdict()
    # A label without rows goes when its unit becomes a parent, and nothing is lost.
    if dropped := sorted(current.labels - current.without_rows - candidate.labels):
        reason = translatable(
            "label_dropped",
            "It has no label {labels}, which {version} has.",
            labels=tuple(dropped),
            version=current.version,
        )
        verdict.refusals.append(reason)
    truth = np.array([row.label for row in rows], dtype=str)
    # A version with another target, or with a department since dropped, was doing another job.
    same_target = [each for each in earlier if each.target_accuracy == candidate.target_accuracy]
    rivals = [each for each in same_target if each.labels - each.without_rows <= candidate.labels]
    _compare(verdict, "current", rows, truth, candidate, current, gate)
    if rivals:
        best = max(rivals, key=lambda each: ((each.predicted == truth).sum(), each.dispatched.sum()))
        _compare(verdict, "best", rows, truth, candidate, best, gate)
    return verdict


def _compare(
    verdict: Verdict,
    role: Literal["current", "best"],
    rows: Sequence[StoredRow],
    truth: NDArray[np.str_],
    candidate: Answers,
    other: Answers,
    gate: Gate,
) -> None:
    # A row labelled before a department existed cannot say whether it now belongs there.
    new = sorted(candidate.labels - other.labels)
    from_files = np.array([row.origin == "file" for row in rows], dtype=bool)
    taken = np.isin(candidate.predicted, new) & ~np.isin(truth, new) & from_files
    if role == "current" and taken.sum() > MOST_TAKEN * len(rows):
        reason = translatable(
            "new_label_takes_rows",
            "The new {labels} takes {taken} of {rows} rows from other departments.",
            labels=tuple(new),
            taken=int(taken.sum()),
            rows=len(rows),
        )
        verdict.doubts.append(reason)
    if (count := int((~taken).sum())) < gate.min_rows:
        if role == "current":
            reason = translatable(
                "too_few_rows",
                "Only {rows} labelled rows can judge it, and gate.min_rows is {min_rows}. "
                "Label more of the audit sample.",
                rows=count,
                min_rows=gate.min_rows,
            )
            verdict.doubts.append(reason)
        if not count:
            return

    was_right, is_right = (other.predicted == truth) & ~taken, (candidate.predicted == truth) & ~taken
    lost, gained = was_right & ~is_right, is_right & ~was_right
    before = Scores(float(was_right.sum() / count), float(other.dispatched[~taken].mean()))
    after = Scores(float(is_right.sum() / count), float(candidate.dispatched[~taken].mean()))
    quoted = np.flatnonzero(lost)[:QUOTED_MISTAKES]
    mistakes = tuple(_mistake(rows[index], str(candidate.predicted[index])) for index in quoted)
    verdict.comparisons.append(
        Comparison(
            version=other.version, role=role, rows=count, before=before, after=after,
            gained=int(gained.sum()), lost=int(lost.sum()), newly_wrong=mistakes,
        )
    )  # fmt: skip
    if count < gate.min_rows:
        return

    if role == "current":
        against = translatable("current", "{version} (current)", version=other.version)
    else:
        against = translatable("best", "{version} (the best earlier version)", version=other.version)
    if before.accuracy - after.accuracy > gate.accuracy_loss + ROUNDING:
        reason = translatable(
            "less_accurate",
            "Accuracy is {after:.1%}, against {before:.1%} for {against}: "
            "{lost} rows lost and {gained} gained, of {rows}.",
            after=after.accuracy,
            before=before.accuracy,
            against=against,
            lost=int(lost.sum()),
            gained=int(gained.sum()),
            rows=count,
        )
        objections = verdict.doubts if _by_chance(int(lost.sum()), int(gained.sum())) else verdict.refusals
        objections.append(reason)
    fewer = before.auto_share - after.auto_share > gate.dispatch_loss + ROUNDING
    if fewer and _earned(other, other.dispatched & ~taken, candidate.target_accuracy):
        reason = translatable(
            "dispatches_less",
            "It dispatches {after:.1%}, against {before:.1%} for {against}.",
            after=after.auto_share,
            before=before.auto_share,
            against=against,
        )
        verdict.refusals.append(reason)
    for label in sorted(other.labels):
        own = (truth == label) & ~taken
        if _clearly_worse(int(lost[own].sum()), int(gained[own].sum()), int(own.sum())):
            reason = translatable(
                "worse_on_label",
                "It finds {after} of {rows} rows of {label}, against {before} for {against}.",
                after=int(is_right[own].sum()),
                rows=int(own.sum()),
                label=label,
                before=int(was_right[own].sum()),
                against=against,
            )
            verdict.refusals.append(reason)


def _by_chance(lost: int, gained: int) -> bool:
    """A sign test. In a small gate it cannot tell a real loss of three points from none."""
    return bool(binom.cdf(gained, lost + gained, 0.5) >= CLEARLY)


def _earned(other: Answers, dispatched: NDArray[np.bool_], target: float) -> bool:
    """A version that dispatches more only by missing the target accuracy sets no standard."""
    met = binom.cdf(other.rightly_dispatched[dispatched].sum(), dispatched.sum(), target) >= CLEARLY
    return bool(met) and other.target_accuracy >= target


def _clearly_worse(lost: int, gained: int, rows: int) -> bool:
    """A sign test, or for a department too small for one, the loss of half its rows."""
    return not _by_chance(lost, gained) or lost - gained >= max(3, rows / 2)


def _mistake(row: StoredRow, predicted: str) -> Mistake:
    opening = (row.message.title.strip() or row.message.text.strip())[:OPENING]
    return Mistake(row.id, opening, str(row.label), predicted)
