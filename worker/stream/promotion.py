"""Moving a model folder's pointer, after checking that every stream could route the version's labels."""

from functools import partial
from pathlib import Path

from models.store.folder import Check, ModelFolder
from schemas.config import Config, load_config
from schemas.config.stream import Stream
from schemas.errors import PaidanError
from schemas.manifest import Manifest
from schemas.routes import Routes
from worker.stream.routing import Router


def routes_in_force(stream: Stream) -> Routes:
    """Not to be kept: the register can change at any time."""
    return Routes(stream, ModelFolder(stream.model).register())


def streams_of(config: Config, folder: Path) -> list[str]:
    return [name for name, stream in config.streams.items() if stream.model.resolve() == folder.resolve()]


def check_routes(config: Config, folder: Path, manifest: Manifest) -> None:
    for name in streams_of(config, folder):
        Router(name, config.streams[name], manifest.labels, ModelFolder(folder).register(manifest))


def config_using(folder: Path, path: Path) -> Config | None:
    config = load_config(path) if path.exists() else None
    return config if config and streams_of(config, folder) else None


def route_check(folder: Path, config: Config | None) -> Check:
    if config:
        return partial(check_routes, config, folder)

    def no_new_labels(manifest: Manifest) -> None:
        """With no config to read, only labels that have been served are known to have a route."""
        versions = ModelFolder(folder)
        served = {versions.current(), *versions.history().served()}
        register = versions.register(manifest)
        labels = {label for each in versions.versions() if each.version in served for label in each.labels}
        routed = set(map(register.name, labels))
        if new := [label for label in manifest.labels if routed.isdisjoint(register.line(label))]:
            raise PaidanError(
                f"{manifest.version} adds {', '.join(new)}, which may have no route. Promote it with "
                "--config, naming the file that serves this folder, or with --skip-routes if none does."
            )

    return no_new_labels
