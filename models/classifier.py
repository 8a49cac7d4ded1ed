"""A model version, loaded and ready to decide."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from models.dispatch import DispatchRule, Hierarchy, Thresholds
from models.loading import Calibrated, load_model
from models.model import canaries_with
from models.phrases import telling_phrases
from models.runtimes import Device, Hardware
from models.store.folder import ModelFolder
from models.text.masking import masked
from schemas.manifest import Manifest
from schemas.message import Decision, Message, Phrase


class Classifier:
    def __init__(self, model: Calibrated, manifest: Manifest, why: bool = False) -> None:
        """With `why`, every decision comes with its phrases."""
        self.model, self.manifest, self.why = model, manifest, why
        self.version, self.labels, self.runtime = manifest.version, manifest.labels, model.runtime
        self.extra_fields, self.register = manifest.extra_fields, manifest.register
        thresholds = Thresholds(manifest.review_below, manifest.unproven_labels, manifest.stricter_thresholds)
        self._rule = DispatchRule(Hierarchy(self.labels, self.register), thresholds)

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
        decided = self._rule.decisions(prediction)
        if not self.why:
            return decided
        return [
            replace(decision, phrases=self.phrases(message, decision.first_candidate.label))
            for message, decision in zip(messages, decided, strict=True)
        ]

    def phrases(self, message: Message, label: str) -> tuple[Phrase, ...]:
        """What speaks for the label, most telling first. Nothing speaks for one that the model lacks."""
        if label not in self.labels:
            return ()
        return telling_phrases(self.model.first_tier, message, self.labels.index(label))

    def warm(self) -> None:
        """Raises if the model or the device is broken, whatever the messages."""
        self.model.warm()
        self.decide(canaries_with(self.extra_fields))
