"""What the current version makes of a message. This runs in a process of its own, which keeps the model."""

from collections.abc import Mapping
from pathlib import Path

from models.classifier import Classifier
from models.store.folder import ModelFolder
from schemas.config import Worker
from schemas.config.stream import Stream
from schemas.inputs import Input
from schemas.message import Message
from schemas.records import BadRecord, RoutedRecord
from worker.stream.deciding import Arrival, Decider

_loaded: dict[Path, Classifier] = {}


def _current(folder: Path) -> Classifier:
    """On one CPU thread: the GPU, and most cores, are the workers'."""
    versions = ModelFolder(folder)
    manifest = versions.manifest()
    version, register = manifest.version, versions.register(manifest)
    if folder not in _loaded or (_loaded[folder].version, _loaded[folder].register) != (version, register):
        _loaded.pop(folder, None)
        _loaded[folder] = Classifier.open(folder, "cpu", 1, version)
    return _loaded[folder]


def routed(name: str, stream: Stream, input: Input) -> list[RoutedRecord] | BadRecord:
    """The message's record and any copies, as a worker would publish them."""
    (outcome,) = Decider(name, stream, _current(stream.model), Worker()).decide([Arrival(input, id="")])
    return outcome if isinstance(outcome, BadRecord) else [record for _, record in outcome]


def phrases(folder: Path, rename: Mapping[str, str], message: Message, label: str) -> list[str]:
    model = _current(folder).renaming(rename)
    return [phrase.text for phrase in model.phrases(message, model.register.name(label))]
