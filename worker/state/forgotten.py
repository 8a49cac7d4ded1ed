"""Which stream each id was forgotten in.

Streams can share a model folder, and with it the list of ids that nothing may learn from. But ids are unique
only within a stream, and another stream's message of the same id must go on waiting for its reviewer.
"""

from pathlib import Path

from models.store.files import write_json
from models.store.folder import ModelFolder
from models.store.rows import RowStore
from schemas.config import Config
from schemas.stored import ForgottenIn, decode_stored


def _path(config: Config, name: str) -> Path:
    return config.streams[name].model / "forgotten-in.json"


def _streams(path: Path) -> dict[str, frozenset[str]]:
    return decode_stored(path.read_bytes(), ForgottenIn, path).streams if path.exists() else {}


def note_stream(config: Config, name: str, id: str) -> None:
    """Before the id joins the folder's list."""
    with ModelFolder(config.streams[name].model).locked():
        streams = _streams(_path(config, name))
        write_json(_path(config, name), ForgottenIn(streams | {id: streams.get(id, frozenset()) | {name}}))


def forgotten_in(config: Config, name: str) -> frozenset[str]:
    """An id with no stream noted counts for all of them."""
    ids = RowStore(ModelFolder(config.streams[name].model)).forgotten()
    streams = _streams(_path(config, name))
    return frozenset(id for id in ids if name in streams.get(id, [name]))
