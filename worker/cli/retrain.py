import sys
from typing import Annotated

import typer

from worker.cli.stream_options import DEFAULT_CONFIG, By, ConfigFile, StreamName

EXIT_CODES = {"promoted": 0, "unchanged": 0, "refused": 3, "manual": 4}


def retrain(
    path: ConfigFile = DEFAULT_CONFIG,
    stream: StreamName = None,
    wait: Annotated[bool, typer.Option("--wait", help="Show progress, then the gate's verdict.")] = False,
    by: By = None,
) -> None:
    """Train a version on all that has been collected. The gate promotes it if it is no worse."""
    from models.folder import this_user
    from schemas.config import load_config
    from worker.learning.launch import start_retraining
    from worker.version_reports import print_run

    config = load_config(path)
    started = start_retraining(path, config, config.choose(stream), by or this_user())
    print(f"Retraining in process {started.process.pid}. Its log is {started.log}", flush=True)
    if wait:
        report = started.wait(sys.stderr)
        print_run(report, started.folder.path)
        raise typer.Exit(EXIT_CODES.get(report.outcome, 1))
