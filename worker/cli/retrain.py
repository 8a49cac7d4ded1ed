"""`paidan retrain`."""

import sys
from typing import Annotated

import typer

from models.store.folder import this_user
from schemas.config import load_config
from worker.cli.options import DEFAULT_CONFIG, By, ConfigFile, StreamName
from worker.cli.printing import EXIT_CODES, print_run
from worker.sidecar.launch import start_retraining


def command(
    path: ConfigFile = DEFAULT_CONFIG,
    stream: StreamName = None,
    wait: Annotated[bool, typer.Option("--wait", help="Show progress, then the gate's verdict.")] = False,
    by: By = None,
) -> None:
    config = load_config(path)
    started = start_retraining(path, config, config.choose(stream), by or this_user())
    print(f"Retraining in process {started.process.pid}. Its log is {started.log}", flush=True)
    if wait:
        report = started.wait(sys.stderr)
        print_run(report, started.folder.path)
        raise typer.Exit(EXIT_CODES.get(report.outcome, 1))
