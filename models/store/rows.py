"""The masked rows kept beside each version, for retraining."""

import gzip
import zlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from models.store.files import write_whole
from models.store.folder import ModelFolder
from schemas.errors import PaidanError
from schemas.stored import StoredRow, decode_stored


class RowStore:
    def __init__(self, folder: ModelFolder) -> None:
        self._folder = folder

    def load(self, version: str) -> list[StoredRow]:
        path = self._folder.rows_path(version)
        return self._folder.forgotten.leave_out(_read(path)) if path.exists() else []

    def save(self, version: str, rows: Sequence[StoredRow]) -> None:
        with self._folder.locked():  # a message can be forgotten while a version trains on it
            _write(self._folder.rows_path(version), self._folder.forgotten.leave_out(rows))

    def forget(self, id: str, stream: str) -> list[str]:
        """Returns the versions that were trained with the message."""
        versions = []
        with self._folder.locked():
            self._folder.forgotten.add(id, stream)
            for path in sorted(self._folder.path.glob("rows/*.jsonl.gz")):
                rows = _read(path)
                if any(row.id == id for row in rows):
                    _write(path, self._folder.forgotten.leave_out(rows))
                    versions.append(path.name.removesuffix(".jsonl.gz"))
        return versions


def _read(path: Path) -> list[StoredRow]:
    try:
        lines = gzip.decompress(path.read_bytes()).splitlines()
    except (OSError, EOFError, zlib.error) as error:
        raise PaidanError(f"{path} cannot be read ({error}). Restore it from a backup.") from None
    return [decode_stored(line, StoredRow, path) for line in lines]


def _write(path: Path, rows: Sequence[StoredRow]) -> None:
    write_whole(path, gzip.compress(msgspec.json.Encoder().encode_lines(rows), compresslevel=3))
