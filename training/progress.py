"""Progress and time left for long work, on standard error."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from models.model import Model, Prediction
from schemas.message import Message

T = TypeVar("T")
R = TypeVar("R")


def progress(description: str, total: int | None, done: int = 0, unit: str = "step") -> "tqdm[Any]":
    # A log file gets a line now and then, a terminal a moving bar, and quick work nothing.
    interval = 0.2 if sys.stderr.isatty() else 15
    return tqdm(
        desc=description, total=total, initial=done, unit=unit, mininterval=interval, delay=1, smoothing=0.05
    )


def show_steps() -> None:
    """Print what training is doing, between the bars."""
    logger = logging.getLogger("training")
    logger.setLevel(logging.INFO)
    logger.propagate = False  # ONNX Runtime gives the root logger a handler, which would repeat each line
    logger.addHandler(logging.StreamHandler())


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def in_chunks(description: str, work: Callable[[list[T]], R], items: Sequence[T]) -> Iterator[R]:
    with progress(description, len(items), unit="message") as bar:
        for chunk in chunks(items, 256):
            yield work(chunk)
            bar.update(len(chunk))


def predict(description: str, model: Model, messages: Sequence[Message], labels: int) -> Prediction:
    parts = list(in_chunks(description, model.predict, messages))
    return Prediction(
        np.concatenate([np.empty((0, labels)), *(part.probabilities for part in parts)]),
        [decided_by for part in parts for decided_by in part.decided_by],
        [summary for part in parts for summary in part.summaries],
        np.concatenate([np.empty(0, bool), *(part.off_topic for part in parts)]),
    )
