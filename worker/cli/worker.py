"""`paidan worker`."""

from typing import Annotated

import typer

from schemas.config import load_config
from worker.cli.options import DEFAULT_CONFIG, ConfigFile
from worker.process.lifecycle import run_worker
from worker.process.supervisor import supervise


def command(
    path: ConfigFile = DEFAULT_CONFIG,
    processes: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Run N workers as one. Overrides worker.processes.")
    ] = None,
) -> None:
    config = load_config(path)
    if (count := processes or config.worker.processes) == 1:
        run_worker(config)
    else:
        supervise(config, count)
