from worker.cli.stream_options import DEFAULT_CONFIG, ConfigFile


def sidecar(path: ConfigFile = DEFAULT_CONFIG) -> None:
    """Serve the console, collect predictions and corrections, watch for drift, and retrain when it is due."""
    from schemas.config import load_config
    from worker.learning.sidecar import run_sidecar

    run_sidecar(path, load_config(path))
