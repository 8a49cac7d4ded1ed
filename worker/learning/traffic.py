"""Hourly counts of first decisions, from which drift is measured."""

from collections import Counter
from collections.abc import Iterable, Mapping

from worker.learning.store import HOUR, StreamStore

REVIEW = ""  # counted beside the labels, none of which can have this name


class Traffic(StreamStore):
    async def add(self, counts: Mapping[tuple[int, str], int]) -> None:
        """`counts` is by hour and label."""
        kept = self.settings.drift.window_hours + self.settings.drift.baseline_hours + 1
        pipeline = self.client.pipeline()
        for (hour, label), count in counts.items():
            pipeline.hincrby(f"{self.prefix}traffic:{hour}", label, count)
        for hour in {hour for hour, _ in counts}:
            pipeline.expireat(f"{self.prefix}traffic:{hour}", (hour + kept) * HOUR)
        await pipeline.execute()

    async def total(self, hours: Iterable[int]) -> Counter[str]:
        pipeline = self.client.pipeline(transaction=False)
        for hour in hours:
            pipeline.hgetall(f"{self.prefix}traffic:{hour}")
        total: Counter[str] = Counter()
        for counts in await pipeline.execute():
            total.update({label.decode(): int(count) for label, count in counts.items()})
        return total
