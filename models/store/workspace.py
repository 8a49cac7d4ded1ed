"""The part of a model folder where a version is built, kept after an interruption so that it resumes."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from models.store.folder import ModelFolder
from schemas.errors import PaidanError

log = logging.getLogger("training")  # whose steps `paidan train` shows

UNFINISHED = ".training"


def discard_unfinished(folder: ModelFolder) -> bool:
    """Deletes what an interrupted training left. False if one is running."""
    try:
        with folder.locked("training"):
            shutil.rmtree(folder.path / UNFINISHED, ignore_errors=True)
    except BlockingIOError:
        return False
    return True


@contextmanager
def workspace(folder: ModelFolder, fingerprint: str) -> Iterator[Path]:
    """A folder that holds whatever the last run with this fingerprint finished."""
    unfinished = folder.path / UNFINISHED
    staged = unfinished / fingerprint
    try:
        lock = folder.locked("training")
    except BlockingIOError:
        raise PaidanError(
            f"Another training is writing to {folder.path}. Wait for it, or choose another --out."
        ) from None
    with lock:
        if staged.exists():
            log.info("Resuming the interrupted training")
        else:
            shutil.rmtree(unfinished, ignore_errors=True)
        folder.private(UNFINISHED)
        staged.mkdir(exist_ok=True)
        yield staged
        shutil.rmtree(unfinished)
