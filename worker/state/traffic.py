"""Hourly counts of first decisions, for drift and the console's chart."""

from collections import Counter
from collections.abc import Iterable, Mapping

import msgspec

from worker.state.redis import HOUR, StreamStore

REVIEW = ""  # counted beside the labels, none of which can have this name
WEEK_HOURS = 7 * 24

# redis-py parses an answer field by field, which for a week of 200 departments would hold up the console.
_AS_JSON = """
local hours = {}
for index, key in ipairs(KEYS) do
  local fields, counts = redis.call('HGETALL', key), {}
  for at = 1, #fields, 2 do counts[fields[at]] = tonumber(fields[at + 1]) end
  hours[index] = cjson.encode(counts)
end
return hours
"""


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
        keys = [f"{self.prefix}traffic:{hour}" for hour in hours]
        found = await self.client.eval(_AS_JSON, len(keys), *keys)
        return [Counter(msgspec.json.decode(raw, type=dict[str, int])) for raw in found]

    async def total(self, hours: Iterable[int]) -> Counter[str]:
        return added(await self.by_hour(hours))


def added(counts: Iterable[Counter[str]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for each in counts:
        total.update(each)
    return total
