"""The part of a model folder where a version is built, kept after an interruption so that it resumes."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from schemas.errors import PaidanError

log = logging.getLogger(__name__)

UNFINISHED, LOCK = ".training", ".training.lock"


def discard_unfinished(out: Path) -> bool:
    """Deletes what an interrupted training left. False if one is running."""
    try:
        with FileLock(out / LOCK, timeout=0):
            shutil.rmtree(out / UNFINISHED, ignore_errors=True)
    except Timeout:
        return False
    return True


@contextmanager
def workspace(out: Path, fingerprint: str) -> Iterator[Path]:
    """A folder that holds whatever the last run with this fingerprint finished."""
    unfinished = out / UNFINISHED
    staged = unfinished / fingerprint
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock = FileLock(out / LOCK, timeout=0).acquire()
    except Timeout:
        raise PaidanError(
            f"Another training is writing to {out}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise PaidanError(f"{out} cannot be used as a model folder: {error.strerror}.") from None
    with lock:
        if staged.exists():
            log.info("Resuming the interrupted training")
        else:
            shutil.rmtree(unfinished, ignore_errors=True)
            staged.mkdir(parents=True)
        yield staged
        shutil.rmtree(unfinished)
