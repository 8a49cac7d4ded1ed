"""A model version, loaded and ready to decide."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from msgspec.structs import replace

from models.loading import Calibrated, load_model
from models.model import Prediction, canaries_with
from models.phrases import telling_phrases
from models.runtimes import Device, Hardware
from models.store.folder import ModelFolder
from models.text.masking import masked
from schemas.errors import PaidanError
from schemas.manifest import Manifest
from schemas.message import Candidate, Decision, Message, Phrase

CANDIDATES = 3
DIGITS = 4


def decisions(
    prediction: Prediction, labels: Sequence[str], review_below: float | None, unproven: Collection[str] = ()
) -> list[Decision]:
    if not np.isfinite(prediction.probabilities).all():
        raise PaidanError("The model gave a probability that is not a number, so nothing was decided.")
    ranked = np.argsort(-prediction.probabilities, axis=1, kind="stable")[:, :CANDIDATES]
    confidences = np.take_along_axis(prediction.probabilities, ranked, axis=1).round(DIGITS)
    names = np.array(labels, dtype=object)[ranked]
    unsure = confidences[:, 0] < (np.inf if review_below is None else review_below)
    little_evidence = np.array([label in unproven for label in labels])[ranked[:, 0]]
    reasons = np.select(
        [prediction.off_topic, little_evidence, unsure], ["off_topic", "little_evidence", "unsure"], ""
    )
    columns = names.tolist(), confidences.tolist(), prediction.decided_by, prediction.summaries
    return [
        Decision(top[0], sure[0], bool(reason), tuple(map(Candidate, top, sure)), by, summary, reason or None)
        for top, sure, by, summary, reason in zip(*columns, reasons.tolist(), strict=True)
    ]


class Classifier:
    def __init__(self, model: Calibrated, manifest: Manifest, why: bool = False) -> None:
        """With `why`, every decision comes with its phrases."""
        self.model, self.manifest, self.why = model, manifest, why
        self.version, self.labels, self.runtime = manifest.version, manifest.labels, model.runtime
        self.extra_fields, self.register = manifest.extra_fields, manifest.register
        self._unproven = frozenset(manifest.unproven_labels)

    @classmethod
    def open(
        cls,
        folder: Path,
        device: Device = "auto",
        threads: int | None = None,
        version: str | None = None,
        why: bool = False,
    ) -> Self:
        versions = ModelFolder(folder)
        manifest = versions.manifest(version)
        versions.verify(manifest)
        model = load_model(versions.version_path(manifest.version) / "model", Hardware(device, threads))
        return cls(model, manifest, why)

    def decide(self, messages: Sequence[Message]) -> list[Decision]:
        if not messages:
            return []
        prediction = self.model.predict([masked(message) for message in messages])
        decided = decisions(prediction, self.labels, self.manifest.review_below, self._unproven)
        if not self.why:
            return decided
        return [replace(d, phrases=self.phrases(m, d.label)) for m, d in zip(messages, decided, strict=True)]

    def phrases(self, message: Message, label: str) -> tuple[Phrase, ...]:
        """What speaks for the label, most telling first. Nothing speaks for one that the model lacks."""
        if label not in self.labels:
            return ()
        return telling_phrases(self.model.first_tier, message, self.labels.index(label))

    def warm(self) -> None:
        """Raises if the model or the device is broken, whatever the messages."""
        self.model.warm()
        self.decide(canaries_with(self.extra_fields))
