"""How every stored file is read and written: whole or not at all, and under a lock where it is shared."""

import errno
import fcntl
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import UnionType
from typing import Any, BinaryIO, TypeVar

import msgspec
import safetensors.numpy
from numpy.typing import NDArray

from schemas.errors import PaidanError
from schemas.translatable import translatable

T = TypeVar("T")
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # on the disk, in a quota, or under `ulimit -f`


class DiskFull(PaidanError):
    def __init__(self, path: Path) -> None:
        text = translatable(
            "disk_full",
            "There is no room to write to {path}. Free some disk space, and try again.",
            path=str(path),
        )
        super().__init__(text)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """The error from a full disk names no file."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM:
            raise DiskFull(path) from None
        raise


def create_private(path: Path) -> None:
    """An empty file that only its owner can open. A chmod would not stop a reader that had opened it."""
    path.unlink(missing_ok=True)
    path.touch(mode=0o600, exist_ok=False)


@contextmanager
def atomic_write(path: Path, partial: Path | None = None, *, private: bool = False) -> Iterator[Path]:
    """Yields where to write. A reader, or a run that resumes after a crash, sees all of the file or none."""
    partial = partial or path.with_name(f"{path.name}.partial")
    try:
        with writing_to(path):
            if private:
                create_private(partial)
            yield partial
            with partial.open("rb") as file:
                os.fsync(file.fileno())
            if path.exists() and not private:
                shutil.copymode(path, partial)  # someone may have made it private
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def lock(path: Path, *, shared: bool = False, wait: bool = True) -> BinaryIO:
    """Held until the file is closed, or until every process that inherited it has ended, however it ends.

    Unless told to `wait`, it raises BlockingIOError if another holds it. Sharing needs no right to write.
    """
    with ExitStack() as on_failure:
        file: BinaryIO = path.open("rb") if shared else path.open("ab")
        on_failure.push(file)
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(file, kind if wait else kind | fcntl.LOCK_NB)
        on_failure.pop_all()
    return file


def write_whole(path: Path, content: bytes, *, private: bool = False) -> None:
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path, private=private) as partial:
        partial.write_bytes(content)


def read_json(path: Path, type: type[T] | UnionType) -> T:
    return msgspec.json.decode(path.read_bytes(), type=type)


def write_json(path: Path, value: object, *, private: bool = False) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(value)), private=private)


read_arrays = safetensors.numpy.load_file


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    write_whole(path, safetensors.numpy.save({name: array.copy("C") for name, array in arrays.items()}))
