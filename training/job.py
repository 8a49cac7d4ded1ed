"""What every member of one training run shares."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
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
from training.data.shares import Prepared
from training.data.split import Examples
from training.progress import predict

FOLDS = 5


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    labels: tuple[str, ...]
    fitting: Examples
    calibration: Examples
    unlabelled: Examples
    texts: list[Message]  # everything that may be learnt from without labels
    unseen_texts: list[Message]
    hardware: Hardware
    scratch: Path
    cross_fits: bool = False  # the calibration rows are the last of the fitting rows, and twins judge them
    stage: str = "final"  # any other fits a model that is only wanted for its opinions
    facts: dict[Path, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, prepared: Prepared, recipe: Recipe, hardware: Hardware, scratch: Path) -> Self:
        fitting, calibration = prepared.shares["fitting"], prepared.shares["calibration"]
        return cls(
            recipe=recipe,
            labels=prepared.labels,
            fitting=fitting,
            calibration=calibration,
            unlabelled=prepared.unlabelled,
            texts=fitting.messages + prepared.unlabelled.messages,
            unseen_texts=calibration.messages,
            hardware=hardware,
            scratch=scratch,
        )

    @property
    def final(self) -> bool:
        return self.stage == "final"

    @property
    def needs_onnx(self) -> bool:
        return self.final or self.hardware.name == "cpu"

    def twins(self, rows: Examples) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
        """For each twin, which of these rows it is fitted on, and which calibration rows it judges."""
        folds = self.calibration.groups % (FOLDS if self.cross_fits else 1)
        for fold in np.unique(folds):
            yield ~np.isin(rows.groups, self.calibration.groups[folds == fold]), folds == fold

    def judged_rows(self, rows: Examples) -> NDArray[np.int64]:
        """Where the calibration rows are, among rows that end with them."""
        return np.arange(len(rows) - len(self.calibration), len(rows))

    def judge(self, model: Model) -> Prediction:
        return predict("Calibrating", model, self.calibration.messages, len(self.labels))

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
