from worker.cli.stream_options import DEFAULT_CONFIG, ConfigFile


def worker(path: ConfigFile = DEFAULT_CONFIG) -> None:
    """Route messages until stopped. SIGTERM or Ctrl-C finishes the work in hand first."""
    from schemas.config import load_config
    from worker.service import run_worker

    run_worker(load_config(path))
