from typing import Annotated

import typer

from worker.cli.stream_options import DEFAULT_CONFIG, ConfigFile


def worker(
    path: ConfigFile = DEFAULT_CONFIG,
    processes: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Run N workers as one. Overrides worker.processes.")
    ] = None,
) -> None:
    """Route messages until stopped. SIGTERM or Ctrl-C finishes the work in hand first."""
    from schemas.config import load_config
    from worker.service import run_worker
    from worker.supervisor import supervise

    config = load_config(path)
    if (count := processes or config.worker.processes) == 1:
        run_worker(config)
    else:
        supervise(config, count)
