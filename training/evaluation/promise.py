"""Whether dispatches met the target accuracy: in all, by month, and by the department that got them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, Self

import msgspec
import numpy as np
from scipy.stats import binom

from schemas.message import DATE
from training.evaluation.evaluate import Evaluation
from training.evaluation.metrics import is_right
from training.reading.dates import days_of

Verdict = Literal["met", "within_chance", "missed", "nothing_dispatched"]
CLEARLY = 0.05  # the chance of so many mistakes, if the true accuracy were the target


class Dispatches(msgspec.Struct, frozen=True):
    dispatched: int
    accuracy: float | None
    verdict: Verdict

    @classmethod
    def of(cls, right: Sequence[bool], target: float) -> Self:
        if not right:
            return cls(0, None, "nothing_dispatched")
        if (accuracy := sum(right) / len(right)) >= target:
            return cls(len(right), accuracy, "met")
        by_chance = binom.cdf(sum(right), len(right), target) >= CLEARLY
        return cls(len(right), accuracy, "within_chance" if by_chance else "missed")


class Promise(msgspec.Struct, frozen=True):
    target_accuracy: float
    verdict: Verdict
    by_month: dict[str, Dispatches]  # empty for a file without dates
    by_department: dict[str, Dispatches]


def promise_of(evaluation: Evaluation) -> Promise:
    classifier, decisions = evaluation.classifier, evaluation.decisions
    target = classifier.manifest.recipe["target_accuracy"]
    right = is_right(decisions, evaluation.truth, evaluation.register).tolist()
    sent = np.flatnonzero([not decision.review for decision in decisions]).tolist()
    days = days_of([row.message.field(DATE) for row in evaluation.rows])
    months: dict[str, list[bool]] = {f"{day:%Y-%m}": [] for day in sorted(set(filter(None, days)))}
    departments = defaultdict(list)
    for row in sent:
        departments[decisions[row].label].append(right[row])
        if day := days[row]:
            months[f"{day:%Y-%m}"].append(right[row])
    return Promise(
        target,
        Dispatches.of([right[row] for row in sent], target).verdict,
        {month: Dispatches.of(outcomes, target) for month, outcomes in months.items()},
        {name: Dispatches.of(outcomes, target) for name, outcomes in sorted(departments.items())},
    )
