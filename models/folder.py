"""The model folder: immutable versions, and a pointer to the current one."""

import hashlib
from pathlib import Path

import msgspec

from models.files import read_json, write_json, write_whole
from schemas.errors import PaidanError
from schemas.manifest import FORMAT, Manifest

MANIFEST = "manifest.json"


class _Format(msgspec.Struct):
    format: int


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class ModelFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._pointer = path / "current"

    def versions(self) -> list[Manifest]:
        """Oldest first."""
        found = [self.manifest(path.parent.name) for path in self.path.glob(f"versions/*/{MANIFEST}")]
        return sorted(found, key=lambda manifest: manifest.created)

    def current(self) -> str:
        if not self._pointer.is_file():
            raise PaidanError(
                f"{self.path} holds no model. Train one with: paidan train FILE --out {self.path}"
            )
        return self._pointer.read_text(encoding="utf-8-sig").strip()

    def version_path(self, version: str) -> Path:
        return self.path / "versions" / version

    def manifest(self, version: str | None = None) -> Manifest:
        """The current version's, unless one is named."""
        version = version or self.current()
        path = self.version_path(version) / MANIFEST
        if not path.is_file():
            raise PaidanError(f"{self.path} has no version {version}. See: paidan model list {self.path}")
        try:
            if (format := read_json(path, _Format).format) != FORMAT:
                raise PaidanError(
                    f"{path} has format {format}, and this paidan reads {FORMAT}. Upgrade paidan."
                )
            return read_json(path, Manifest)
        except msgspec.DecodeError as error:
            raise PaidanError(f"{path} is damaged ({error}). Restore it from a backup.") from None

    def verify(self, manifest: Manifest) -> None:
        for name, expected in manifest.checksums.items():
            path = self.version_path(manifest.version) / name
            if not path.is_file() or checksum(path) != expected:
                raise PaidanError(
                    f"{path} is missing or has changed since training. "
                    "Copy the version again, or promote another one."
                )

    def add(self, staged: Path, manifest: Manifest) -> None:
        """Move a finished version in. The folder's first one becomes current."""
        target = self.version_path(manifest.version)
        if not target.exists():  # the name is a hash, so an existing one has the same content
            write_json(staged / MANIFEST, manifest)
            target.parent.mkdir(exist_ok=True)
            staged.rename(target)
        if not self._pointer.exists():
            self.promote(manifest.version)

    def promote(self, version: str) -> None:
        manifest = self.manifest(version)
        self.verify(manifest)
        write_whole(self._pointer, f"{manifest.version}\n".encode())
