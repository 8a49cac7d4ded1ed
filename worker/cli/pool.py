"""`paidan pool`."""

import asyncio
from typing import Annotated

import typer

from schemas.config import load_config
from schemas.records import encode
from worker.cli.options import DEFAULT_CONFIG, ConfigFile, StreamName
from worker.cli.terminal import printable
from worker.state.overview import AUDIT_DAYS, Overview, fresh_overview


def command(
    path: ConfigFile = DEFAULT_CONFIG,
    stream: StreamName = None,
    json: Annotated[bool, typer.Option("--json", help="As one JSON object.")] = False,
) -> None:
    config = load_config(path)
    name = config.choose(stream)
    found = asyncio.run(fresh_overview(config, name))
    print(encode(found).decode() if json else as_text(name, found))


def as_text(name: str, found: Overview) -> str:
    def counts(by_label: dict[str, int]) -> str:
        return ", ".join(f"{label} {count:,}" for label, count in by_label.items()) or "none"

    audited = f"{found.audits_waiting:,} waiting; {found.audits:,} labelled in {AUDIT_DAYS} days"
    if found.audited_accuracy is not None:
        audited += f", accuracy {found.audited_accuracy:.1%}"
    if found.audited_auto_accuracy is not None:
        audited += f" ({found.audited_auto_accuracy:.1%} of those dispatched)"
    drift = [
        f"{key} {each.size:+.1%}{' DRIFTED' if each.drifted else ''}" for key, each in found.drift.items()
    ]
    lines = [
        name,
        f"  predictions     {counts(found.predictions)}",
        f"  unsure          {found.unsure:,}",
        f"  corrections     {found.corrections:,}",
        f"  unknown labels  {counts(found.unknown_labels)}",
        f"  audits          {audited}",
        f"  drift           {', '.join(drift) or 'too little traffic to tell'}",
    ]
    return "\n".join(map(printable, lines))
