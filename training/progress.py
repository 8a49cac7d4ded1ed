"""Progress and time left for long work, on standard error, and for the console in a file."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from models.model import Model, Prediction
from models.store.files import write_json
from schemas.message import Message
from schemas.stored import Progress
from schemas.translatable import Text

T = TypeVar("T")
R = TypeVar("R")
SAVE_SECONDS = 1


class ProgressBar(tqdm):  # type: ignore[misc]
    save_to: Path | None = None  # a retraining sets this, and the console reads the file

    def __init__(self, step: Text, total: int | None, done: int = 0, unit: str = "step") -> None:
        self._step, self._next_save = step, time.monotonic()
        # A log file gets a line now and then, a terminal a moving bar, and quick work nothing.
        interval = 0.2 if sys.stderr.isatty() else 15
        super().__init__(
            desc=str(step),
            total=total,
            initial=done,
            unit=unit,
            mininterval=interval,
            delay=1,
            smoothing=0.05,
        )

    def update(self, n: int = 1) -> None:
        super().update(n)
        if self.save_to and self.total and not self.disable and time.monotonic() >= self._next_save:
            seconds_each = self.format_dict["elapsed"] / max(1, self.n - self.initial)
            left = (self.total - self.n) * seconds_each
            progress = Progress(step=self._step, done=self.n, total=self.total, seconds_left=left)
            write_json(self.save_to, progress)
            self._next_save = time.monotonic() + SAVE_SECONDS

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        if self.save_to:
            self.save_to.unlink(missing_ok=True)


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


def in_chunks(step: Text, work: Callable[[list[T]], Iterable[R]], items: Sequence[T]) -> list[R]:
    """Joins what `work` gives for each chunk."""
    results: list[R] = []
    with ProgressBar(step, len(items), unit="message") as bar:
        for chunk in chunks(items, 256):
            results += work(chunk)
            bar.update(len(chunk))
    return results


def predict(step: Text, model: Model, messages: Sequence[Message], labels: int) -> Prediction:
    parts = in_chunks(step, lambda chunk: [model.predict(chunk)], messages)
    return Prediction(
        np.concatenate([np.empty((0, labels)), *(part.probabilities for part in parts)]),
        [decided_by for part in parts for decided_by in part.decided_by],
        [summary for part in parts for summary in part.summaries],
        np.concatenate([np.empty(0, bool), *(part.off_topic for part in parts)]),
    )
