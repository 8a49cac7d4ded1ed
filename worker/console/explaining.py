"""What the current version makes of a message. This runs in a process of its own, which keeps the model."""

from collections.abc import Mapping
from pathlib import Path

from models.classifier import Classifier
from models.store.folder import ModelFolder
from schemas.config.stream import Stream
from schemas.inputs import Input, with_extra_fields
from schemas.message import Message
from schemas.records import RoutedRecord, routed_record
from worker.stream.routing import Router

_loaded: dict[Path, Classifier] = {}


def _current(folder: Path) -> Classifier:
    """On one CPU thread: the GPU, and most cores, are the workers'."""
    version = ModelFolder(folder).current()
    if folder not in _loaded or _loaded[folder].version != version:
        _loaded.pop(folder, None)
        _loaded[folder] = Classifier.open(folder, "cpu", 1, version)
    return _loaded[folder]


def routed(name: str, stream: Stream, input: Input) -> list[RoutedRecord]:
    """The message's record and any copies, as a worker would publish them."""
    model = _current(stream.model)
    message = with_extra_fields(input.message, input.raw, model.extra_fields)
    record = routed_record(name, "", model.decide([message])[0], model.version, input.raw)
    return [each for _, each in Router(name, stream, model.labels).route(record, input.message)]


def phrases(folder: Path, rename: Mapping[str, str], message: Message, label: str) -> list[str]:
    """Of several labels that are merged under this name, for the one that the model prefers."""
    model = _current(folder)
    own = [each for each in model.labels if rename.get(each, each) == label]
    if len(own) > 1:
        own = [each.label for each in model.decide([message])[0].candidates if each.label in own]
    return [phrase.text for phrase in model.phrases(message, own[0])] if own else []
