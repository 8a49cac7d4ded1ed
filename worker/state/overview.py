"""What a stream has collected, how accurate the audits find it, and whether it has drifted."""

import time
from collections import Counter
from collections.abc import Mapping
from itertools import product
from typing import Any

import msgspec

from schemas.config import Config
from schemas.config.sidecar import Drift
from worker.state.audits import AuditSample
from worker.state.human_labels import HumanLabels, audit_tally, corrected_tally
from worker.state.pool import UNSURE, Pool
from worker.state.redis import DAY, HOUR, open_redis
from worker.state.traffic import REVIEW, Traffic
from worker.state.upgrading import Upgrade
from worker.stream.promotion import routes_in_force

AUDIT_DAYS = 30


class Period(msgspec.Struct, frozen=True):
    labels: Mapping[str, int]
    reviewed: int
    corrected: int

    @property
    def messages(self) -> int:
        return sum(self.labels.values())


class Shift(msgspec.Struct, frozen=True):
    size: float
    drifted: bool


def shifts(recent: Period, baseline: Period, limits: Drift) -> dict[str, Shift]:
    """Empty until both periods have enough messages. Fewer reviews or corrections are no cause for alarm."""
    if min(recent.messages, baseline.messages) < limits.min_messages:
        return {}

    def rise(now: int, before: int) -> float:
        return now / recent.messages - before / baseline.messages

    labels = {*recent.labels, *baseline.labels}
    moved = sum(abs(rise(recent.labels.get(label, 0), baseline.labels.get(label, 0))) for label in labels) / 2
    measured = {
        "label_shares": (moved, limits.label_shares),
        "review_share": (rise(recent.reviewed, baseline.reviewed), limits.review_share),
        "correction_rate": (rise(recent.corrected, baseline.corrected), limits.correction_rate),
    }
    return {name: Shift(round(size, 4), size > limit) for name, (size, limit) in measured.items()}


class Overview(msgspec.Struct, kw_only=True):
    predictions: dict[str, int]
    unsure: int
    corrections: int
    unknown_labels: dict[str, int]
    audits_waiting: int
    audits: int  # this and the accuracies are of the last AUDIT_DAYS
    audited_accuracy: float | None
    audited_auto_accuracy: float | None
    recent: Period
    drift: dict[str, Shift]

    @property
    def drifted(self) -> list[str]:
        return [name for name, shift in self.drift.items() if shift.drifted]


async def overview(client: Any, config: Config, name: str, now: float) -> Overview:
    human_labels, limits = HumanLabels(client, config, name), config.learning.drift
    tallies, sizes = await human_labels.tallies(), await Pool(client, config, name).sizes()
    sample = await AuditSample(client, config, name).ids()

    async def period(end: int, length: int) -> Period:
        hours = range(end - length, end)
        counts = await Traffic(client, config, name).total(hours)
        reviewed = counts.pop(REVIEW, 0)
        return Period(dict(counts), reviewed, sum(tallies[corrected_tally(hour)] for hour in hours))

    next_hour, today = int(now // HOUR) + 1, int(now // DAY)
    recent = await period(next_hour, limits.window_hours)
    baseline = await period(next_hour - limits.window_hours, limits.baseline_hours)
    audits: Counter[tuple[bool, bool]] = Counter()
    for ago, dispatched, right in product(range(AUDIT_DAYS), (False, True), (False, True)):
        audits[dispatched, right] += tallies[audit_tally(today - ago, dispatched, right)]
    given = {key.removeprefix("label:"): n for key, n in tallies.items() if key.startswith("label:")}
    routes = routes_in_force(config.streams[name])
    return Overview(
        unsure=sizes.pop(UNSURE, 0),
        predictions=sizes,
        corrections=tallies["correction"],
        unknown_labels={label: n for label, n in given.items() if label not in routes},
        audits_waiting=len(sample) - len(await human_labels.audited(sample)),
        audits=audits.total(),
        audited_accuracy=_share(audits[True, True] + audits[False, True], audits.total()),
        audited_auto_accuracy=_share(audits[True, True], audits[True, True] + audits[True, False]),
        recent=recent,
        drift=shifts(recent, baseline, limits),
    )


async def fresh_overview(config: Config, name: str) -> Overview:
    async with open_redis(config) as client:
        await Upgrade(client, config, name).run()
        await HumanLabels(client, config, name).catch_up()
        return await overview(client, config, name, time.time())


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
