"""Hourly counts of first decisions, for drift and the console's chart."""

from collections import Counter
from collections.abc import Iterable, Mapping

from worker.learning.store import HOUR, StreamStore

REVIEW = ""  # counted beside the labels, none of which can have this name
WEEK_HOURS = 7 * 24


class Traffic(StreamStore):
    async def add(self, counts: Mapping[tuple[int, str], int]) -> None:
        """`counts` is by hour and label."""
        kept = max(WEEK_HOURS, self.settings.drift.window_hours + self.settings.drift.baseline_hours) + 1
        pipeline = self.client.pipeline()
        for (hour, label), count in counts.items():
            pipeline.hincrby(f"{self.prefix}traffic:{hour}", label, count)
        for hour in {hour for hour, _ in counts}:
            pipeline.expireat(f"{self.prefix}traffic:{hour}", (hour + kept) * HOUR)
        await pipeline.execute()

    async def by_hour(self, hours: Iterable[int]) -> list[Counter[str]]:
        pipeline = self.client.pipeline(transaction=False)
        for hour in hours:
            pipeline.hgetall(f"{self.prefix}traffic:{hour}")
        return [
            Counter({label.decode(): int(count) for label, count in counts.items()})
            for counts in await pipeline.execute()
        ]

    async def total(self, hours: Iterable[int]) -> Counter[str]:
        return added(await self.by_hour(hours))


def added(counts: Iterable[Counter[str]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for each in counts:
        total.update(each)
    return total
