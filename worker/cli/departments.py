"""`paidan departments`."""

from pathlib import Path
from typing import Annotated

import typer

from models.store.folder import ModelFolder
from schemas.errors import PaidanError
from schemas.layout import AUTOMATIC, Layout
from schemas.routes import Routes
from training.departments.draft import draft, write_draft
from training.departments.grouping import history_of
from training.evaluation.spreadsheets import WRITERS
from training.reading import read_labelled
from training.reading.register import read_register
from training.reading.row import excerpt
from worker.cli.file_options import FORMATS, SkipBadRows, reads_files
from worker.cli.options import DEFAULT_CONFIG, ConfigFile, Folder
from worker.cli.terminal import printable
from worker.stream.promotion import config_using, route_check, streams_of

command = typer.Typer(no_args_is_help=True)


@command.command("draft")
@reads_files(labels=True)
def draft_register(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=f"Labelled {FORMATS}.")],
    out: Annotated[Path, typer.Option(metavar="REGISTER", help="A new .xlsx or .csv file.")],
    skip_bad_rows: SkipBadRows = False,
    layout: Layout = AUTOMATIC,
) -> None:
    """Propose a register from the labels of past messages, for a person to correct."""
    if out.suffix.lower() not in WRITERS:
        raise PaidanError(f"--out {out}: the name must end in .xlsx or .csv.")
    if out.exists():
        raise PaidanError(f"{out} exists, and may hold a person's corrections. Choose another name.")
    history = history_of(read_labelled(files, layout, skip_bad_rows))
    found = draft(history)
    write_draft(found, out)
    top = sum(not unit.parent for unit in found.register)
    print(
        f"Wrote {out}: {len(history):,} labels make {len(found.register):,} units, {top:,} at the top.\n"
        "Check each alias and parent, and mark as manual any desk that only passes messages on.\n"
        f"Then: paidan train FILE... --departments {out} --out DIR"
    )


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
