"""What every member of one training run shares."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from models.model import Model, Prediction
from models.runtimes import Hardware
from models.store.files import read_json, write_json
from schemas.message import Message
from schemas.recipe import Recipe
from schemas.register import NO_REGISTER, Register
from schemas.translatable import translatable
from training.data.folds import FOLDS, Folds, Indices
from training.data.shares import Split
from training.data.split import Dataset
from training.progress import predict

_FEW_MESSAGES = 10


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    labels: tuple[str, ...]
    rows: Dataset
    fitting_indices: Indices  # a balanced sample repeats some
    calibration_indices: Indices
    unlabelled_indices: Indices
    texts: list[Message]  # everything that may be learnt from without labels
    unseen_texts: list[Message]
    hardware: Hardware
    scratch: Path
    weights: NDArray[np.float64]  # of each row: 1, unless it stands in for the rows that a unit lacks
    phrase_indices: Indices  # rows that are the register's words, and no citizen's
    register: Register = NO_REGISTER
    stage: str = "final"  # any other fits a model that is only wanted for its predictions
    facts: dict[Path, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, split: Split, recipe: Recipe, hardware: Hardware, scratch: Path) -> Self:
        fitting, calibration = split.shares["fitting"], split.shares["calibration"]
        unlabelled = split.rows[split.unlabelled].messages
        return cls(
            recipe=recipe,
            labels=split.labels,
            rows=split.rows,
            fitting_indices=fitting,
            calibration_indices=calibration,
            unlabelled_indices=split.unlabelled,
            texts=split.rows[fitting].messages + unlabelled,
            unseen_texts=split.rows[calibration].messages,
            hardware=hardware,
            scratch=scratch,
            weights=np.ones(len(split.rows)),
            phrase_indices=np.empty(0, np.int64),
            register=split.register,
        )

    @cached_property
    def fitting(self) -> Dataset:
        return self.rows[self.fitting_indices]

    @cached_property
    def calibration(self) -> Dataset:
        return self.rows[self.calibration_indices]

    @cached_property
    def unlabelled(self) -> Dataset:
        return self.rows[self.unlabelled_indices]

    @property
    def cross_validates(self) -> bool:
        """Whether the calibration rows are fitting rows too, so that only fold models may score them."""
        return bool(np.isin(self.calibration_indices, self.fitting_indices).any())

    @property
    def final(self) -> bool:
        return self.stage == "final"

    def mostly_described(self) -> NDArray[np.bool_]:
        """Which labels have phrases from the register, and next to no messages, real or guessed."""
        targets, labels = self.rows.targets, len(self.labels)
        messages = np.setdiff1d(self.fitting_indices, self.phrase_indices)
        has_phrases = np.bincount(targets[self.phrase_indices], minlength=labels) > 0
        return has_phrases & (np.bincount(targets[messages], minlength=labels) < _FEW_MESSAGES)

    def sampled_by_weight(self) -> Self:
        """For a member that cannot weigh rows: a fitting row's weight becomes its chance of being kept."""
        chance = np.random.default_rng(self.recipe.seed).random(len(self.rows))
        kept = (chance < self.weights)[self.fitting_indices]
        return replace(self, fitting_indices=self.fitting_indices[kept])

    def calibration_folds(self, indices: Indices) -> Folds:
        """Folds of `rows[indices]` that hold out the calibration rows: just one, unless cross-validating."""
        position = {row: n for n, row in enumerate(indices.tolist())}
        held_out = np.array([position[row] for row in self.calibration_indices.tolist()], np.int64)
        return Folds(self.rows.groups[indices], FOLDS if self.cross_validates else 1, held_out=held_out)

    def predict_calibration(self, model: Model) -> Prediction:
        assert not self.cross_validates, "this model was fitted on the calibration rows"
        step = translatable("calibrating", "Calibrating")
        return predict(step, model, self.calibration.messages, len(self.labels))

    def note(self, folder: Path, **facts: Any) -> None:
        """Record, for the manifest, what was chosen or measured for the member in this folder."""
        self.facts.setdefault(folder, {}).update(facts)

    def scratch_for(self, folder: Path, purpose: str) -> Path:
        return self.scratch / f"{sha256(bytes(folder.resolve())).hexdigest()[:16]}-{purpose}"

    def once(self, folder: Path, work: Callable[[Path], dict[str, object]], label_free: bool = False) -> None:
        """Fill the folder, unless an interrupted run has. `work` gets scratch space, and returns facts.

        Work that reads no labels is also shared by all stages.
        """
        scratch = self.scratch_for(folder, "shared" if label_free else self.stage)
        done = scratch.with_suffix(".json")
        if not done.exists():
            scratch.mkdir(parents=True, exist_ok=True)
            write_json(done, work(scratch))
            shutil.rmtree(scratch)
        self.note(folder, **read_json(done, dict[str, object]))
