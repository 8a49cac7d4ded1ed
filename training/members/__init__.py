"""Fits each kind of model that a recipe can name, and saves it as it will be served."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from models.files import read_json, write_json
from models.loading import MemberCard
from models.model import Model, Prediction
from models.runtimes import Hardware
from schemas.message import Message
from schemas.recipe import EnsembleSettings, MemberSettings, Recipe
from training.calibration import fit_pool
from training.progress import predict
from training.split import Examples


@dataclass(frozen=True)
class Job:
    """What every member of one training run shares."""

    recipe: Recipe
    labels: tuple[str, ...]
    fitting: Examples
    calibration: Examples
    unlabelled: Examples
    hardware: Hardware
    scratch: Path
    round: int = 0  # of self-training
    final: bool = True  # False while the model is only wanted to label the next round
    facts: dict[Path, dict[str, Any]] = field(default_factory=dict)

    @property
    def texts(self) -> list[Message]:
        """Everything that may be learnt from without labels: the given rows, then the unlabelled ones."""
        given = self.fitting.where(~np.isin(self.fitting.groups, self.unlabelled.groups))
        return given.messages + self.unlabelled.messages

    @property
    def needs_onnx(self) -> bool:
        return self.final or self.hardware.name == "cpu"

    def judge(self, model: Model) -> Prediction:
        return predict("Calibrating", model, self.calibration.messages, len(self.labels))

    def note(self, folder: Path, **facts: Any) -> None:
        """Record, for the manifest, what was chosen or measured for the member in this folder."""
        self.facts.setdefault(folder, {}).update(facts)

    def scratch_for(self, folder: Path, purpose: str) -> Path:
        return self.scratch / f"{sha256(bytes(folder.resolve())).hexdigest()[:16]}-{purpose}"

    def once(self, folder: Path, work: Callable[[Path], dict[str, object]], label_free: bool = False) -> None:
        """Fill the folder, unless an interrupted run has. `work` gets scratch space, and returns facts.

        Work that reads no labels is also shared by all rounds of self-training.
        """
        scratch = self.scratch_for(folder, "shared" if label_free else str(self.round))
        done = scratch.with_suffix(".json")
        if not done.exists():
            scratch.mkdir(parents=True, exist_ok=True)
            write_json(done, work(scratch))
            shutil.rmtree(scratch)
        self.note(folder, **read_json(done, dict[str, object]))


def fit_member(settings: MemberSettings, job: Job, folder: Path) -> Prediction:
    """Save a member in the folder, and return its calibrated opinion of the calibration rows.

    A kind's trainer is `fit` in the module of its name, with this signature.
    """
    kind = str(settings.__struct_config__.tag)
    job.note(folder, kind=kind)
    prediction = resolve_name(f"{__name__}.{kind}:fit")(settings, job, folder)
    card = MemberCard(kind)
    if not isinstance(settings, EnsembleSettings):  # its combiner has done this already
        card = MemberCard(
            kind, fit_pool([prediction.probabilities], job.calibration.targets, even=1, spread=1)
        )
    write_json(folder / "member.json", card)
    if len(job.calibration):
        correct = prediction.probabilities.argmax(axis=1) == job.calibration.targets
        job.note(folder, calibration_accuracy=float(correct.mean()))
    return card.calibrate(prediction)
