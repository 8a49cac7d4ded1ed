"""`paidan departments`."""

from pathlib import Path
from typing import Annotated

import typer

from models.store.folder import ModelFolder
from schemas.errors import PaidanError
from schemas.routes import Routes
from training.reading.register import read_register
from training.reading.row import excerpt
from worker.cli.options import DEFAULT_CONFIG, ConfigFile, Folder
from worker.cli.terminal import printable
from worker.stream.promotion import config_using, route_check, streams_of

command = typer.Typer(no_args_is_help=True)


@command.command()
def apply(
    folder: Folder,
    file: Annotated[Path, typer.Argument(metavar="REGISTER", help="The table of departments.")],
    path: ConfigFile = DEFAULT_CONFIG,
    skip_routes: Annotated[
        bool, typer.Option("--skip-routes", help="Do not check that the model's labels have routes.")
    ] = False,
) -> None:
    """Put a register in force, with no training. Running workers and the console follow."""
    register, versions, config = read_register(file), ModelFolder(folder), config_using(folder, path)
    labels = versions.manifest().labels
    if not (config or skip_routes):
        raise PaidanError(
            f"The routes cannot be checked. Pass --config, naming the file that serves {folder}, "
            "or --skip-routes if none does."
        )
    versions.apply_register(register, None if skip_routes else route_check(folder, config))
    print(f"The register of {len(register):,} units is in force.")
    renamed = [label for label in labels if register.name(label) != label]
    _print_list("Learnt under another name", [f"{old} → {register.name(old)}" for old in renamed])
    _print_list("Learnt, and not in the register", [label for label in labels if label not in register])
    if config:
        for name in streams_of(config, folder):
            routes = Routes(config.streams[name], register)
            unrouted = [unit.name for unit in register if unit.name not in routes]
            _print_list(f"With no route in {name}, so nobody can choose them", unrouted)


def _print_list(title: str, names: list[str]) -> None:
    if names:
        print(printable(f"{title} ({len(names):,}): {excerpt(', '.join(names), 300)}"))
