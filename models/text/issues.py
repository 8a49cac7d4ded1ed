"""Rising issues: each cluster of recent messages, with how it has grown."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from models.text.clusters import clusters
from schemas.console import Issue, Issues
from schemas.stored import StoredRow

RECENT_SECONDS = 24 * 3600
PERIODS = 14


def find_issues(rows: Sequence[StoredRow], now: float) -> Issues:
    """The recent period is the last day, or the later half if the messages span less than two."""
    rows = sorted(rows, key=lambda row: (row.time, row.id))
    times, labels = np.array([row.time for row in rows]), [row.routed_as or "" for row in rows]
    since = rows[0].time if rows else now
    seconds = min(RECENT_SECONDS, (now - since) / 2)
    is_recent = times > now - seconds
    # By shares of the traffic, so that a busy Monday does not make everything rise.
    scale = is_recent.sum() / max(1, (~is_recent).sum())
    issues = tuple(
        Issue(
            ids=tuple(rows[index].id for index in members),
            label=Counter(labels[index] for index in members).most_common(1)[0][0],
            recent=int(is_recent[members].sum()),
            expected=float((~is_recent[members]).sum() * scale),
            by_period=tuple(np.histogram(times[members], PERIODS, (since, max(now, times[-1])))[0].tolist()),
        )
        for members in clusters([row.message for row in rows], labels)
    )
    return Issues(time=now, messages=len(rows), since=since, recent_seconds=seconds, issues=issues)
