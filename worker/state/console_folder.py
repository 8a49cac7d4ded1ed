"""The console's folder, which only the user that runs it can open."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from models.store.files import lock
from schemas.errors import PaidanError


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
