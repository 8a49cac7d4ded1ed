"""A slow measurement that a page shows without waiting for it, and that is made only while someone looks."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from schemas.errors import PaidanError
from schemas.translatable import Text, translatable

log = logging.getLogger(__name__)

T = TypeVar("T")
PATIENCE_SECONDS = 0.05
OUTDATED_SECONDS = 300


class CachedMeasurement(Generic[T]):
    def __init__(self, measure: Callable[[], Awaitable[T]], seconds: float) -> None:
        self._measure, self._seconds = measure, seconds
        self._task: asyncio.Task[None] | None = None
        self._ended = float("-inf")
        self.value: T | None = None
        self.failure: Text | None = None

    @property
    def busy(self) -> bool:
        return bool(self._task and not self._task.done())

    async def refresh(self) -> None:
        age = time.monotonic() - self._ended
        if age > self._seconds + OUTDATED_SECONDS:
            self.value = self.failure = None
        if age > self._seconds and not self.busy:
            self._task = asyncio.create_task(self._run())
            await asyncio.wait([self._task], timeout=PATIENCE_SECONDS)

    async def _run(self) -> None:
        try:
            self.value, self.failure = await self._measure(), None
        except PaidanError as error:
            self.value, self.failure = None, error.text
        except Exception as error:  # its text could quote a message
            log.exception("a measurement for the console failed")
            self.value, kind = None, type(error).__name__
            self.failure = translatable(
                "unexpected", "Unexpected {kind}; the sidecar's log says where.", kind=kind
            )
        self._ended = time.monotonic()
