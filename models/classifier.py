"""A model version, loaded and ready to decide."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from models.dispatch import DispatchRule, Hierarchy, Thresholds
from models.loading import Calibrated, load_model
from models.model import canaries_with
from models.naming import Naming, relabelled
from models.phrases import telling_phrases
from models.runtimes import Device, Hardware
from models.store.folder import ModelFolder
from models.text.masking import masked, masked_except_names
from schemas.manifest import Manifest
from schemas.message import Decision, Message, Phrase
from schemas.register import Register


class Classifier:
    """Its labels and decisions go by today's names, whatever names the version was trained with."""

    def __init__(
        self,
        model: Calibrated,
        manifest: Manifest,
        register: Register,
        why: bool = False,
        rename: Mapping[str, str] | None = None,
    ) -> None:
        """With `why`, every decision comes with its phrases."""
        self.model, self.manifest, self.register, self.why = model, manifest, register, why
        self.version, self.runtime, self.extra_fields = manifest.version, model.runtime, manifest.extra_fields
        self.naming = Naming(manifest.labels, register, rename or {})
        self.labels = tuple(dict.fromkeys(map(self.naming.name, manifest.labels)))
        units = relabelled(manifest, register.name)
        thresholds = Thresholds(units.review_below, units.unproven_labels, units.stricter_thresholds)
        self._rule = DispatchRule(Hierarchy(units.labels, register, units.label_rows), thresholds)

    @property
    def manifest_today(self) -> Manifest:
        return relabelled(self.manifest, self.naming.name)

    @classmethod
    def open(
        cls,
        folder: Path,
        device: Device = "auto",
        threads: int | None = None,
        version: str | None = None,
        why: bool = False,
        register: Register | None = None,
    ) -> Self:
        """With the folder's register, unless it is given another."""
        versions = ModelFolder(folder)
        manifest = versions.manifest(version)
        versions.verify(manifest)
        model = load_model(versions.version_path(manifest.version) / "model", Hardware(device, threads))
        return cls(model, manifest, versions.register(manifest) if register is None else register, why)

    def renaming(self, rename: Mapping[str, str]) -> Self:
        """The same model, with a stream's `rename`."""
        return type(self)(self.model, self.manifest, self.register, self.why, rename)

    def decide(self, messages: Sequence[Message]) -> list[Decision]:
        if not messages:
            return []
        prediction = self.model.predict([masked_except_names(message) for message in messages])
        decided = self._rule.decisions(self.naming.by_unit(prediction))
        return [self._finished(*pair) for pair in zip(messages, decided, strict=True)]

    def _finished(self, message: Message, decision: Decision) -> Decision:
        if not decision.review and self.register.manual(decision.label):
            decision = replace(decision, review=True, review_reason="manual_unit")
        decision = self.naming.renamed(decision)
        if self.why:
            decision = replace(decision, phrases=self.phrases(message, decision.first_candidate.label))
        return decision

    def phrases(self, message: Message, label: str) -> tuple[Phrase, ...]:
        """What speaks for the label, most telling first. Nothing speaks for one that the model lacks."""
        if not (columns := self.naming.columns_of(label)):
            return ()
        model = self.model.first_tier
        if len(columns) > 1:  # of merged labels, the one that the model prefers
            (probabilities,) = model.predict([masked(message)]).probabilities
            columns.sort(key=lambda column: -probabilities[column])
        return telling_phrases(model, message, columns[0])

    def warm(self) -> None:
        """Raises if the model or the device is broken, whatever the messages."""
        self.model.warm()
        self.decide(canaries_with(self.extra_fields))
