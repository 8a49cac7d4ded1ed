"""Compares recent traffic with the days before it."""

from collections.abc import Mapping

import msgspec

from schemas.config.sidecar import Drift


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
