"""Trains each member once, and builds every row that has it from the stored copy and predictions."""

import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from models.loading import MemberCard, load_model
from models.members.ensemble import EnsembleCard, member_folder
from models.model import Prediction
from models.store.files import read_arrays, read_json, write_arrays, write_json
from schemas.message import Message
from schemas.recipe import EnsembleSettings, Recipe
from training.job import Job
from training.members import fit_member
from training.members.ensemble import Fitted, combine, fit_folds


class Part(msgspec.Struct, frozen=True):
    """What is stored: a recipe's model, or, with `folds`, a member of a stack."""

    recipe: Recipe
    folds: int | None = None

    @classmethod
    def of_row(cls, recipe: Recipe) -> "Part":
        members = cls(recipe).members
        return members[0] if len(members) == 1 else cls(recipe)

    @property
    def members(self) -> list["Part"]:
        model = self.recipe.model
        if not isinstance(model, EnsembleSettings):
            return []
        folds = model.folds if model.combiner == "stack" else None
        return [Part(msgspec.structs.replace(self.recipe, model=member), folds) for member in model.members]

    def leaves(self) -> Iterator["Part"]:
        if not self.members:
            yield self
        for member in self.members:
            yield from member.leaves()


class Stored(NamedTuple):
    fitted: Fitted
    tested: Prediction
    seconds: float
    facts: dict[str, Any]


@dataclass(frozen=True)
class Store:
    job: Job
    test: list[Message]
    path: Path

    def folder(self, part: Part) -> Path:
        return self.path / sha256(msgspec.json.encode(part)).hexdigest()[:12]

    def has(self, part: Part) -> bool:
        return self.folder(part).with_suffix(".json").exists()

    def get(self, part: Part) -> Stored:
        folder = self.folder(part)
        if not self.has(part):
            job = replace(self.job, recipe=part.recipe)
            made = self._combine(part, job, folder) if part.members else self._train(part, job, folder)
            arrays = {
                "calibration": made.fitted.calibration.probabilities,
                "tested": made.tested.probabilities,
            }
            if made.fitted.out_of_fold is not None:
                arrays["out_of_fold"] = made.fitted.out_of_fold
            write_arrays(folder.with_suffix(".safetensors"), arrays)
            write_json(folder.with_suffix(".json"), (made.seconds, made.facts))
        arrays = read_arrays(folder.with_suffix(".safetensors"))
        fitted = Fitted(Prediction.of(arrays["calibration"]), arrays.get("out_of_fold"))
        seconds, facts = read_json(folder.with_suffix(".json"), tuple[float, dict[str, Any]])
        return Stored(fitted, Prediction.of(arrays["tested"]), seconds, facts)

    def _train(self, part: Part, job: Job, folder: Path) -> Stored:
        started, model = time.perf_counter(), part.recipe.model
        if part.folds:
            fitted = fit_folds(model, part.folds, job, folder)
        else:
            fitted = Fitted(fit_member(model, job, folder))
        seconds = time.perf_counter() - started
        return Stored(
            fitted, load_model(folder, job.hardware).predict(self.test), seconds, job.facts.get(folder, {})
        )

    def _combine(self, part: Part, job: Job, folder: Path) -> Stored:
        assert isinstance(part.recipe.model, EnsembleSettings)
        members = [self.get(member) for member in part.members]
        started = time.perf_counter()
        calibration = combine(part.recipe.model, [member.fitted for member in members], job, folder)
        seconds = time.perf_counter() - started + sum(member.seconds for member in members)
        write_json(folder / "member.json", MemberCard("ensemble"))
        for index, member in enumerate(part.members):
            shutil.rmtree(member_folder(folder, index), ignore_errors=True)
            shutil.copytree(self.folder(member), member_folder(folder, index), copy_function=os.link)
        first, *others = (member.tested for member in members)
        card = read_json(folder / "ensemble.json", EnsembleCard)
        tested = card.combine(
            first, lambda rows: [Prediction.of(other.probabilities[rows]) for other in others]
        )
        return Stored(Fitted(calibration), tested, seconds, job.facts[folder])
