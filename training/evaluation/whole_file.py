"""Writes a file that a person asked for: all of it or none, and never over what is being read."""

import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from models.store.files import atomic_write
from schemas.errors import PaidanError


@contextmanager
def whole_file(path: Path, being_read: Path) -> Iterator[Path]:
    """Yields where to write, in a private folder that also serves for scratch files."""
    # By default SIGTERM skips all clean-up, and would leave citizens' words in a hidden folder.
    handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        if path.exists() and being_read.exists() and path.samefile(being_read):
            raise PaidanError(f"{path} is the file being read. Choose another name for the result.")
        if path.exists() and not path.is_file():
            raise PaidanError(f"{path} exists and is not a plain file. Choose another name.")
        with (
            tempfile.TemporaryDirectory(prefix=".paidan-", dir=path.parent) as scratch,
            atomic_write(path, Path(scratch, "partial")) as partial,
        ):
            yield partial
    except OSError as error:
        raise PaidanError(f"{path} cannot be written: {error.strerror or error}.") from None
    finally:
        signal.signal(signal.SIGTERM, handler)
