"""Where networks run, and how that is chosen."""

from collections.abc import Callable, Sequence
from ctypes.util import find_library
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from models.model import Decoded, Ids
from schemas.errors import PaidanError

Device = Literal["auto", "cpu", "cuda"]


class Network(Protocol):
    runtime: str

    def __call__(self, sequences: Sequence[Ids]) -> NDArray[np.float32]:
        """A row of logits for each sequence."""


Summariser = Callable[[Sequence[Ids]], list[Decoded]]


class Runtime(Protocol):
    def network(self, folder: Path) -> Network: ...

    def summariser(self, folder: Path) -> Summariser: ...


@dataclass(frozen=True)
class Hardware:
    """Resolved on first use, so that a model with no network never imports torch."""

    device: Device = "auto"
    threads: int | None = None

    @cached_property
    def name(self) -> Literal["cpu", "cuda"]:
        found = self.device != "cpu" and _has_gpu()
        if self.device == "cuda" and not found:
            raise PaidanError(
                'The device is "cuda", but torch finds no GPU. Check nvidia-smi, or use "auto".'
            )
        return "cuda" if found else "cpu"

    @cached_property
    def runtime(self) -> Runtime:
        if self.name == "cuda":
            from models.runtimes.cuda import CudaRuntime

            return CudaRuntime()
        from models.runtimes.cpu import CpuRuntime

        return CpuRuntime(self.threads or cpu_count())


def _has_gpu() -> bool:
    # Importing torch takes 500 MB, which a machine with no driver need not spend to hear "no".
    if not (Path("/dev/nvidiactl").exists() or find_library("cuda")):
        return False
    import torch

    return torch.cuda.is_available()
