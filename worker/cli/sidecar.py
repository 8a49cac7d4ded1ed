"""`paidan sidecar`."""

from schemas.config import load_config
from worker.cli.options import DEFAULT_CONFIG, ConfigFile
from worker.sidecar.app import run_sidecar


def command(path: ConfigFile = DEFAULT_CONFIG) -> None:
    run_sidecar(path, load_config(path))
