"""The masked rows kept beside each version, for retraining."""

import gzip
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from models.store.files import write_whole
from models.store.folder import ModelFolder
from schemas.errors import PaidanError
from schemas.stored import StoredRow, decode_stored, is_outdated

_DAMAGED = (OSError, EOFError, zlib.error)


class RowStore:
    def __init__(self, folder: ModelFolder) -> None:
        self._folder = folder

    def load(self, version: str) -> list[StoredRow]:
        path = self._folder.rows_path(version)
        return self._folder.forgotten.leave_out(_read(path)) if path.exists() else []

    def save(self, version: str, rows: Sequence[StoredRow]) -> None:
        with self._folder.locked():  # a message can be forgotten while a version trains on it
            self.replace(version, rows)

    def replace(self, version: str, rows: Sequence[StoredRow]) -> None:
        """Under the folder's lock."""
        self._folder.private("rows")
        lines = msgspec.json.Encoder().encode_lines(self._folder.forgotten.leave_out(rows))
        write_whole(self._folder.rows_path(version), gzip.compress(lines, compresslevel=3), private=True)

    def outdated(self) -> list[str]:
        """The versions whose rows are in an earlier format. A damaged file is reported when it is needed."""
        versions = []
        for version in self._versions():
            with suppress(*_DAMAGED), gzip.open(self._folder.rows_path(version)) as file:
                if is_outdated(file.readline(), StoredRow):
                    versions.append(version)
        return versions

    def forget(self, id: str, stream: str) -> list[str]:
        """Returns the versions that were trained with the message."""
        versions, forms = [], self._folder.ids.forms(id)
        with self._folder.locked():
            self._folder.forgotten.add(id, stream)
            for version in self._versions():
                rows = _read(self._folder.rows_path(version))
                if any(row.id in forms for row in rows):
                    self.replace(version, rows)
                    versions.append(version)
        return versions

    def _versions(self) -> list[str]:
        return sorted(
            path.name.removesuffix(".jsonl.gz") for path in self._folder.path.glob("rows/*.jsonl.gz")
        )


def _read(path: Path) -> list[StoredRow]:
    try:
        lines = gzip.decompress(path.read_bytes()).splitlines()
    except _DAMAGED as error:
        raise PaidanError(f"{path} cannot be read ({error}). Restore it from a backup.") from None
    return [decode_stored(line, StoredRow, path) for line in lines]
