"""A model version, loaded and ready to decide."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from models.folder import ModelFolder
from models.loading import load_model
from models.masking import masked
from models.model import CANARIES, Model, Prediction
from models.runtimes import Device, Hardware
from schemas.errors import PaidanError
from schemas.manifest import Manifest
from schemas.message import Candidate, Decision, Message

CANDIDATES = 3
DIGITS = 4


def decisions(prediction: Prediction, labels: Sequence[str], review_below: float | None) -> list[Decision]:
    if not np.isfinite(prediction.probabilities).all():
        raise PaidanError("The model gave a probability that is not a number, so nothing was decided.")
    ranked = np.argsort(-prediction.probabilities, axis=1, kind="stable")[:, :CANDIDATES]
    confidences = np.take_along_axis(prediction.probabilities, ranked, axis=1).round(DIGITS)
    names = np.array(labels, dtype=object)[ranked]
    bar = np.inf if review_below is None else review_below
    return [
        Decision(name[0], sure[0], sure[0] < bar, tuple(map(Candidate, name, sure)), decided_by, summary)
        for name, sure, decided_by, summary in zip(
            names.tolist(), confidences.tolist(), prediction.decided_by, prediction.summaries, strict=True
        )
    ]


class Classifier:
    def __init__(self, model: Model, manifest: Manifest) -> None:
        self.model, self.manifest = model, manifest
        self.version, self.labels, self.runtime = manifest.version, manifest.labels, model.runtime

    @classmethod
    def open(
        cls, folder: Path, device: Device = "auto", threads: int | None = None, version: str | None = None
    ) -> Self:
        versions = ModelFolder(folder)
        manifest = versions.manifest(version)
        versions.verify(manifest)
        model = load_model(versions.version_path(manifest.version) / "model", Hardware(device, threads))
        return cls(model, manifest)

    def decide(self, messages: Sequence[Message]) -> list[Decision]:
        if not messages:
            return []
        prediction = self.model.predict([masked(message) for message in messages])
        return decisions(prediction, self.labels, self.manifest.review_below)

    def warm(self) -> None:
        """Raises if the model or the device is broken, whatever the messages."""
        self.model.warm()
        self.decide(CANARIES)
