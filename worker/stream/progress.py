"""Whether a loop is getting on. Each partition counts by itself, so a busy one cannot hide a stuck one."""

import time
from collections.abc import Iterable

from aiokafka import TopicPartition

from worker.kafka.clients import Offsets
from worker.kafka.lag import Backlog


class Progress:
    """It follows the other workers' partitions too, so that handing a stuck one over does not hide it."""

    def __init__(self) -> None:
        now = time.monotonic()
        self.partitions: list[TopicPartition] = []  # its own
        self.joining_since: float | None = now
        self.latest = now  # when it last committed something new, or was found to have nothing to do
        self._times: dict[TopicPartition, float] = {}  # when each last moved, or had nothing waiting
        self._offsets: dict[TopicPartition, int] = {}

    def stalled_seconds(self) -> float:
        """While the group rebalances, any partition may be nobody's. Another thread may call this."""
        times = self._times.copy()
        answers_for = times if self.joining_since else self.partitions
        return time.monotonic() - min([self.latest, *(times[each] for each in answers_for if each in times)])

    def joining(self) -> None:
        self.joining_since = self.joining_since or time.monotonic()

    def assigned(self, partitions: list[TopicPartition]) -> None:
        """Joining is no progress, or a worker that only ever joined again would look healthy."""
        self._times = dict.fromkeys(partitions, self.latest) | self._times
        self.partitions, self.joining_since = partitions, None

    def committed(self, offsets: Offsets, next_in_line: Iterable[TopicPartition]) -> None:
        """A partition is not stuck while its records only wait their turn behind those of others."""
        if moved := self._moved(offsets):
            self.latest = time.monotonic()
            self._note([*moved, *next_in_line])

    def measured(self, backlog: Backlog) -> None:
        """`backlog` is the whole topic's."""
        self._times = {each: self._times.get(each, time.monotonic()) for each in backlog.ends}
        idle = [each for each, end in backlog.ends.items() if backlog.starts[each] == end]
        others = {each: start for each, start in backlog.starts.items() if each not in self.partitions}
        self._note([*idle, *self._moved(others)])
        if not self.joining_since and set(idle).issuperset(self.partitions):
            self.latest = time.monotonic()

    def _moved(self, offsets: Offsets) -> list[TopicPartition]:
        moved = [each for each, offset in offsets.items() if offset != self._offsets.get(each)]
        self._offsets |= offsets
        return moved

    def _note(self, partitions: Iterable[TopicPartition]) -> None:
        self._times |= dict.fromkeys(partitions, time.monotonic())
