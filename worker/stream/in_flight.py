"""The batches between fetching and committing. They are few, and leave in the order in which they came."""

import asyncio
from collections import deque
from itertools import takewhile
from typing import NamedTuple

from worker.kafka.clients import Offsets
from worker.stream.deliveries import Delivery

MOST_BATCHES = 3  # one with the model, one being published, and one between them


class Batch(NamedTuple):
    deciding: asyncio.Future[list[Delivery]]
    offsets: Offsets

    def succeeded(self) -> bool:
        return self.deciding.done() and not self.deciding.exception()


class InFlight:
    def __init__(self) -> None:
        self._batches: deque[Batch] = deque()
        self._changed = asyncio.Event()

    def add(self, batch: Batch) -> None:
        self._batches.append(batch)
        self._changed.set()

    def remove(self, count: int) -> None:
        for _ in range(count):
            self._batches.popleft()
        self._changed.set()

    async def room(self) -> None:
        while len(self._batches) >= MOST_BATCHES:
            await self._change()

    async def emptied(self) -> None:
        while self._batches:
            await self._change()

    async def decided(self, seconds: float) -> list[Batch]:
        """The oldest, and those decided since: few records cost Kafka as much as many. Empty on a time-out.

        One that failed is returned only when it is the oldest, so that all before it are committed.
        """
        while not self._batches:
            await self._change()
        await asyncio.wait([self._batches[0].deciding], timeout=seconds)
        oldest, *later = self._batches
        return [oldest, *takewhile(Batch.succeeded, later)] if oldest.deciding.done() else []

    async def abandon(self) -> None:
        deciding = [batch.deciding for batch in self._batches]
        self.remove(len(deciding))
        for each in deciding:
            each.cancel()
        await asyncio.gather(*deciding, return_exceptions=True)

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()
