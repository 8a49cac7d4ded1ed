"""Checks a tuned runtime against the answers that plain fp32 gave at training time."""

from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from models.runtimes import Network
from models.store.files import read_json
from schemas.errors import PaidanError

REFERENCE_FILE = "reference.json"
BROKEN = 0.3  # far above rounding, and far below what wrong weights or a failing device give


class Reference(msgspec.Struct, frozen=True):
    sequences: list[list[int]]
    logits: list[list[float]]


def relative_error(logits: NDArray[np.floating], plain: NDArray[np.floating]) -> float:
    """NaN where a logit is, so a check must be written as `error <= limit`."""
    return float(np.linalg.norm(logits - plain) / np.linalg.norm(plain))


def reference_error(network: Network, folder: Path) -> float:
    reference = read_json(folder / REFERENCE_FILE, Reference)
    return relative_error(network([np.array(ids) for ids in reference.sequences]), np.array(reference.logits))


def check_against_fp32(network: Network, folder: Path) -> None:
    if not (error := reference_error(network, folder)) <= BROKEN:
        raise PaidanError(
            f"On this machine, {network.runtime} differs from fp32 by {error:.0%} for {folder}. "
            "Check the device and its driver, or choose another device."
        )
