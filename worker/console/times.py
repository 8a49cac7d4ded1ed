"""How the console writes times."""

from datetime import datetime

from schemas.translatable import Translatable, translatable
from worker.state.redis import DAY, HOUR


def duration(seconds: float) -> Translatable:
    if seconds >= 2 * DAY:
        return translatable("days", "{count:,} days", count=int(seconds // DAY))
    if seconds >= 2 * HOUR:
        return translatable("hours", "{count:,} h", count=int(seconds // HOUR))
    if seconds >= 60:
        return translatable("minutes", "{count:,} min", count=int(seconds // 60))
    return translatable("seconds", "{count:,} s", count=max(0, int(seconds)))


def clock(moment: float | str, pattern: str = "%Y-%m-%d %H:%M") -> str:
    """In the sidecar's time zone."""
    parsed = datetime.fromisoformat(moment) if isinstance(moment, str) else datetime.fromtimestamp(moment)
    return parsed.astimezone().strftime(pattern)
