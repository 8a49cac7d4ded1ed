"""`paidan status`."""

import asyncio
from typing import Annotated

import typer

from schemas.config import load_config
from schemas.records import encode
from worker.cli.options import DEFAULT_CONFIG, ConfigFile
from worker.cli.terminal import printable, tally
from worker.stream.status import StreamStatus, stream_status


def command(
    path: ConfigFile = DEFAULT_CONFIG,
    json: Annotated[bool, typer.Option("--json", help="One object, keyed by stream.")] = False,
) -> None:
    config = load_config(path)
    found = {name: asyncio.run(stream_status(config, name)) for name in config.streams}
    print(encode(found).decode() if json else "\n".join(as_text(name, found[name]) for name in found))


def as_text(name: str, status: StreamStatus) -> str:
    waited = f", the oldest for {status.oldest_waiting_seconds:,.0f} s" if status.lag else ""
    lines = [
        f"{name} ({status.topic})",
        f"  workers       {status.workers}",
        f"  waiting       {status.lag:,}{waited}",
        f"  model         {status.current_version}",
        f"  last served   {', '.join(status.committed_versions) or 'none yet'}",
        f"  dead letters  {tally(status.dead_letters)}",
    ]
    if status.expired:
        expired = f"{status.expired:,} offsets were deleted by Kafka before they were read"
        lines.append(f"  EXPIRED       {expired}")
    lines += [f"  CORRUPT       the batch at {place} stops its partition" for place in status.corrupt]
    return "\n".join(map(printable, lines))
