"""The model folder: immutable versions, and a pointer to the current one."""

import getpass
import hashlib
import os
import shutil
import socket
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, Literal

from msgspec.structs import replace

from models.store.files import lock, read_json, write_json, write_whole
from models.store.forgotten import ForgottenIds
from models.store.ids import StoredIds
from schemas.errors import PaidanError
from schemas.manifest import Manifest, ShareName
from schemas.register import Register
from schemas.stored import History, Move, RegisterInForce, decode_stored
from schemas.translatable import Text, translatable

MANIFEST = "manifest.json"
SPLIT_FILE = "split.json"
HISTORY = "history.json"
REGISTER = "departments.json"

Check = Callable[[Manifest], None]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def this_user() -> str:
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # a container's user often has no name
        name = f"uid {os.getuid()}"
    return f"{name}@{socket.gethostname()}"


@lru_cache(maxsize=8)  # it is looked at for every batch
def _decoded_register(raw: bytes, path: Path) -> RegisterInForce:
    return decode_stored(raw, RegisterInForce, path)


class ModelFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.ids = StoredIds(path)
        self.forgotten = ForgottenIds(path, self.ids)
        self._pointer = path / "current"

    def versions(self) -> list[Manifest]:
        """Oldest first. One with an unreadable manifest is left out, so that it can be rolled back."""
        found = []
        for path in self.path.glob("versions/*"):
            with suppress(PaidanError):
                found.append(self.manifest(path.name))
        return sorted(found, key=lambda manifest: manifest.created)

    def extra_fields(self) -> list[str]:
        """What a stored row must keep. Any version may be compared at the gate, or rolled back to."""
        return sorted({name for manifest in self.versions() for name in manifest.extra_fields})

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
        return decode_stored(path.read_bytes(), Manifest, path)

    def shares(self, version: str) -> dict[str, ShareName]:
        """By digest of a row's words as they were then masked. It repeats what the version before knew."""
        return read_json(self.version_path(version) / SPLIT_FILE, dict[str, ShareName])

    def verify(self, manifest: Manifest) -> None:
        for name, expected in manifest.checksums.items():
            path = self.version_path(manifest.version) / name
            if not path.is_file() or checksum(path) != expected:
                reason = translatable(
                    "file_changed",
                    "{path} is missing or has changed since training. "
                    "Copy the version again, or promote another one.",
                    path=str(path),
                )
                raise PaidanError(reason)

    def add(self, staged: Path, manifest: Manifest) -> None:
        """Move a finished version in. The folder's first one becomes current."""
        target = self.version_path(manifest.version)
        if not target.exists():  # the name is a hash, so an existing one has the same content
            write_json(staged / MANIFEST, manifest)
            target.parent.mkdir(exist_ok=True)
            staged.rename(target)
        if not self._pointer.exists():
            self.promote(manifest.version, this_user())

    def locked(self, job: Literal["folder", "upgrade", "training", "retraining"] = "folder") -> BinaryIO:
        """The "folder" lock is held briefly, by whatever rewrites the pointer, the history, rows or reports.

        Those for training are held for long, so they raise BlockingIOError instead of waiting.
        """
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            return lock(self.path / f".{job}.lock", wait=job in ("folder", "upgrade"))
        except BlockingIOError:
            raise
        except OSError as error:
            raise PaidanError(
                f"Cannot write to {self.path}: {error.strerror}. It must be a folder that this user owns."
            ) from None

    def history(self) -> History:
        path = self.path / HISTORY
        return decode_stored(path.read_bytes(), History, path) if path.exists() else History()

    def register(self, manifest: Manifest | None = None) -> Register:
        """The one in force, unless this version brings a later one. So a rollback undoes no renaming."""
        if manifest and self._brings_register(manifest):
            return manifest.register
        return self._in_force().register

    def apply_register(self, register: Register, check: Check | None = None) -> None:
        """Puts it in force. `check` is shown the current version as if it had brought this register."""
        self.current()
        with self.locked():
            manifest = replace(self.manifest(), register=register, register_given=time.time())
            if check:
                check(manifest)
            self._put_in_force(manifest)

    def _in_force(self) -> RegisterInForce:
        path = self.path / REGISTER
        return _decoded_register(path.read_bytes(), path) if path.exists() else RegisterInForce()

    def _brings_register(self, manifest: Manifest) -> bool:
        in_force = self._in_force()
        return bool(manifest.register) and (manifest.register_given > in_force.given or not in_force.register)

    def _put_in_force(self, manifest: Manifest) -> None:
        write_json(self.path / REGISTER, RegisterInForce(manifest.register, manifest.register_given))

    def earlier(self) -> list[str]:
        """The versions to go back to, the latest first."""
        current = self.current()
        return [v for v in self.history().served() if v != current and self.version_path(v).exists()]

    def promote(self, version: str, by: Text, check: Check | None = None) -> None:
        """`check` raises to refuse. It runs under the lock, so the pointer cannot move meanwhile."""
        self.manifest(version)  # a mistyped folder must not be created for the lock
        with self.locked():
            self._point("promote", version, by, check)

    def rollback(self, by: Text, check: Check | None = None) -> str:
        self.current()
        with self.locked():
            if not (earlier := self.earlier()):
                reason = translatable(
                    "no_earlier_version",
                    "{folder} has no earlier version to go back to. See: paidan model list {folder}",
                    folder=str(self.path),
                )
                raise PaidanError(reason)
            self._point("rollback", earlier[0], by, check)
        return earlier[0]

    def _point(
        self, action: Literal["promote", "rollback"], version: str, by: Text, check: Check | None
    ) -> None:
        manifest = self.manifest(version)
        self.verify(manifest)
        if check:
            check(manifest)
        previous = self.current() if self._pointer.exists() else None
        move = Move(datetime.now(UTC).isoformat(timespec="seconds"), action, manifest.version, previous, by)
        history = History((*self.history().moves, move))
        if self._brings_register(manifest):
            self._put_in_force(manifest)
        # The pointer first: after a crash between the two, a rollback still finds the version before.
        write_whole(self._pointer, f"{manifest.version}\n".encode())
        write_json(self.path / HISTORY, history)

    def hold(self, version: str) -> BinaryIO:
        """No process prunes the version until this file is closed. It needs no right to write."""
        self.manifest(version)
        return lock(self.version_path(version) / MANIFEST, shared=True)

    def private(self, name: str) -> Path:
        """A folder for stored text. Versions are outside it, for a worker that runs as another user."""
        path = self.path / name
        path.mkdir(mode=0o700, exist_ok=True)
        if path.stat().st_mode & 0o077:  # format 1 made it, or a copy lost its mode
            path.chmod(0o700)
        return path

    def rows_path(self, version: str) -> Path:
        return self.path / "rows" / f"{version}.jsonl.gz"

    def prune(self, keep: int, spare: Collection[str] = ()) -> list[str]:
        """Deletes all but the newest versions, the current one, the one before it and those being served."""
        pruned = []
        with self.locked():
            needed = {self.current(), *self.earlier()[:1], *spare}
            for version in [m.version for m in self.versions()[:-keep] if m.version not in needed]:
                with suppress(BlockingIOError), lock(self.version_path(version) / MANIFEST, wait=False):
                    # Moved first, so that a crash cannot leave half a version.
                    self.version_path(version).rename(self.path / f".pruned-{version}")
                    self.rows_path(version).unlink(missing_ok=True)
                    pruned.append(version)
            for path in self.path.glob(".pruned-*"):
                shutil.rmtree(path)
        return pruned
