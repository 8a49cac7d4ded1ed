"""Reading and writing a member's JSON and safetensors files."""

import os
from collections.abc import Mapping
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar

import msgspec
import safetensors.numpy
from numpy.typing import NDArray

T = TypeVar("T")


def read_json(path: Path, type: type[T] | UnionType) -> T:
    return msgspec.json.decode(path.read_bytes(), type=type)


def write_json(path: Path, value: object) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(value)))


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    write_whole(path, safetensors.numpy.save({name: array.copy("C") for name, array in arrays.items()}))


read_arrays = safetensors.numpy.load_file


def write_whole(path: Path, content: bytes) -> None:
    """A reader, or a run that resumes after a crash, sees all of the file or none of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
