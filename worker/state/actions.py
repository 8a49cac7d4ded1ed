"""The console's folder, which only the user that runs it can open, and the record of who did what."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import msgspec
from msgspec.structs import replace

from models.store.files import lock, write_whole
from schemas.config.sidecar import Console
from schemas.console import Action, ActionKind
from schemas.errors import PaidanError
from schemas.records import encode
from schemas.stored import decode_stored


@contextmanager
def usable(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PaidanError(
            f"Cannot use {folder}: {error.strerror}. "
            "Run the sidecar and its commands as the user that owns it, or set console.folder."
        ) from None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    with usable(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with lock(folder / ".lock"):
            yield


class ActionLog:
    """A JSON Lines file for each day. It holds ids and labels, and no text."""

    def __init__(self, settings: Console) -> None:
        self._folder = settings.folder

    def add(self, by: str, kind: ActionKind, stream: str = "", message: str = "", detail: str = "") -> None:
        action = Action(time=time.time(), by=by, kind=kind, stream=stream, message=message, detail=detail)
        path = self._path(date.today())
        with locked(self._folder):
            path.parent.mkdir(exist_ok=True)
            with path.open("a+b") as file:
                # A full disk can leave half a line, which must not swallow this one.
                torn = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
                file.write((b"\n" if torn else b"") + encode(action) + b"\n")

    def days(self) -> list[date]:
        """The latest first."""
        with usable(self._folder):
            folder = self._folder / "actions"
            # Unlike glob, exists() does not pass over a folder that this user cannot open.
            files = folder.glob("????-??-??.jsonl") if folder.exists() else ()
            return sorted((date.fromisoformat(path.stem) for path in files), reverse=True)

    def read(self, day: date, containing: Collection[str] = ("",)) -> Iterator[Action]:
        """Those with any of these words, the latest first."""
        path, wanted = self._path(day), [encode(words)[1:-1] for words in containing]
        with usable(self._folder):
            lines = path.read_bytes().splitlines() if path.exists() else []
        found = (line for line in reversed(lines) if any(words in line for words in wanted))
        return (action for line in found if (action := _decode(line, path)))

    def forget(self, stream: str, ids: Collection[str]) -> int:
        """Keeps who did something, and erases to which message and with what result."""

        def erased(action: Action) -> Action:
            return replace(action, message="", detail="") if action.message in ids else action

        return self._rewrite(stream, erased, containing=ids)

    def change_ids(self, stream: str, new_id: Callable[[str], str]) -> None:
        self._rewrite(stream, lambda action: replace(action, message=new_id(action.message)), [stream])

    def _rewrite(self, stream: str, change: Callable[[Action], Action], containing: Collection[str]) -> int:
        """Counts the actions that changed."""

        def changed(action: Action) -> Action:
            return change(action) if action.stream == stream else action

        count = 0
        for day in self.days():
            if all(changed(each) == each for each in self.read(day, containing)):
                continue
            with locked(self._folder):
                before = list(self.read(day))[::-1]
                after = list(map(changed, before))
                write_whole(self._path(day), msgspec.json.Encoder().encode_lines(after), private=True)
            count += sum(old != new for old, new in zip(before, after, strict=True))
        return count

    def _path(self, day: date) -> Path:
        return self._folder / "actions" / f"{day}.jsonl"


def _decode(line: bytes, path: Path) -> Action | None:
    try:
        return decode_stored(line, Action, path)
    except PaidanError:
        if line.endswith(b"}"):
            raise
        return None  # half a line: it is being written, or the disk was full
