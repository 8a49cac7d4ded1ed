"""Whether a loop is getting on. Each partition counts by itself, so a busy one cannot hide a stuck one."""

import time
from collections.abc import Iterable

from aiokafka import TopicPartition

from worker.kafka.clients import Offsets
from worker.kafka.lag import Backlog


class Progress:
    def __init__(self) -> None:
        now = time.monotonic()
        self.joining_since: float | None = now
        self.latest = now  # when it last committed something new, or was found to have nothing to do
        self._times: dict[TopicPartition, float] = {}  # the same, for each of its partitions
        self._offsets: dict[TopicPartition, int] = {}

    @property
    def partitions(self) -> list[TopicPartition]:
        return list(self._times)

    def stalled_seconds(self) -> float:
        """Another thread may call this."""
        return time.monotonic() - min([self.latest, *self._times.values()])

    def joining(self) -> None:
        self.joining_since = self.joining_since or time.monotonic()

    def assigned(self, partitions: Iterable[TopicPartition]) -> None:
        """Joining is no progress, or a worker that only ever joined again would look healthy."""
        self.joining_since = None
        self._times = {each: self._times.get(each, self.latest) for each in partitions}

    def committed(self, offsets: Offsets, next_in_line: Iterable[TopicPartition]) -> None:
        """A partition is not stuck while its records only wait their turn behind those of others."""
        if moved := [each for each, offset in offsets.items() if offset != self._offsets.get(each)]:
            self._offsets |= offsets
            self.latest = time.monotonic()
            self._note([*moved, *next_in_line])

    def measured(self, backlog: Backlog) -> None:
        if self.joining_since:  # it reads nothing meanwhile, and may be about to get other partitions
            return
        self._note(each for each, end in backlog.ends.items() if backlog.starts[each] == end)
        if not backlog.lag:
            self.latest = time.monotonic()

    def _note(self, partitions: Iterable[TopicPartition]) -> None:
        self._times |= {each: time.monotonic() for each in partitions if each in self._times}
