"""`paidan audit`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from models.store.folder import this_user
from schemas.config import load_config
from training.reading import read_rows
from worker.cli.options import DEFAULT_CONFIG, By, ConfigFile, StreamName
from worker.cli.terminal import printable
from worker.state.audits import for_a_person, submit_audits, waiting_audits


def command(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="The sample, labelled.")] = None,
    path: ConfigFile = DEFAULT_CONFIG,
    stream: StreamName = None,
    by: By = None,
) -> None:
    config = load_config(path)
    name = config.choose(stream)
    if file is None:
        for row in asyncio.run(waiting_audits(config, name)):
            print(for_a_person(row).decode())
        return
    labels = {row.id: row.label for row in read_rows(file) if row.label}
    strangers = asyncio.run(submit_audits(config, name, labels, by or this_user()))
    print(f"Recorded {len(labels) - len(strangers):,} labels.")
    if strangers:
        print(printable(f"Not in the audit sample, so left out: {', '.join(strangers)}"))
