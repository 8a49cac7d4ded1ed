"""Gives a version's labels the names that they have today: first by the register, then by `rename`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from models.model import Prediction
from schemas.manifest import Manifest
from schemas.message import Candidate, Decision
from schemas.register import Register


def pooled(candidates: Sequence[Candidate], name: Callable[[str], str]) -> tuple[Candidate, ...]:
    """Ranked again, once those that are given one name have added up their confidence."""
    sums: dict[str, float] = defaultdict(float)
    for candidate in candidates:
        sums[name(candidate.label)] += candidate.confidence
    ranked = sorted(sums.items(), key=lambda item: -item[1])
    return tuple(Candidate(label, min(1.0, round(confidence, 6))) for label, confidence in ranked)


def relabelled(manifest: Manifest, name: Callable[[str], str]) -> Manifest:
    """What it says of each label, under these names. A merged label is proven if any part was."""
    labels = tuple(dict.fromkeys(map(name, manifest.labels)))
    proven = {name(label) for label in manifest.labels if label not in manifest.unproven_labels}
    label_rows: Counter[str] = Counter()
    for label, rows in manifest.label_rows.items():
        label_rows[name(label)] += rows
    unproven = tuple(
        label for label in dict.fromkeys(map(name, manifest.unproven_labels)) if label not in proven
    )
    # Of merged labels' thresholds, the strictest comes last, and so holds. None means never.
    in_order = sorted(manifest.stricter_thresholds.items(), key=lambda item: (item[1] is None, item[1]))
    stricter = {name(label): threshold for label, threshold in in_order}
    return msgspec.structs.replace(
        manifest,
        labels=labels,
        unproven_labels=unproven,
        label_rows=dict(label_rows),
        stricter_thresholds=stricter,
    )


class Naming:
    def __init__(self, trained: Sequence[str], register: Register, rename: Mapping[str, str]) -> None:
        self._trained, self._register, self._rename = trained, register, register.renames(rename)
        self.register_today = register.renamed(rename)  # what decisions are scored by
        self._units = tuple(dict.fromkeys(map(register.name, trained)))
        self._columns = [self._units.index(register.name(label)) for label in trained]

    def name(self, label: str) -> str:
        unit = self._register.name(label)
        return self._rename.get(unit, unit)

    def columns_of(self, name: str) -> list[int]:
        """Those of the model's own probabilities that go by this name."""
        return [column for column, label in enumerate(self._trained) if self.name(label) == name]

    def by_unit(self, prediction: Prediction) -> Prediction:
        """With a column for each unit. The probabilities of merged labels add up."""
        if len(self._units) == len(self._trained):
            return prediction
        summed = np.zeros((len(prediction.probabilities), len(self._units)), prediction.probabilities.dtype)
        np.add.at(summed.T, self._columns, prediction.probabilities.T)
        return replace(prediction, probabilities=summed)

    def renamed(self, decision: Decision) -> Decision:
        """If `rename` merges candidates and so changes the winner, a person decides."""
        if not self._rename:
            return decision
        candidates = pooled(decision.candidates, self.name)
        label, best = self.name(decision.label), candidates[0]
        if decision.label != decision.first_candidate.label:  # it goes to a parent
            return msgspec.structs.replace(decision, label=label, candidates=candidates)
        return msgspec.structs.replace(
            decision,
            label=best.label,
            confidence=max(best.confidence, decision.confidence),  # a parent's includes its units'
            candidates=candidates,
            review=decision.review or best.label != label,
        )
