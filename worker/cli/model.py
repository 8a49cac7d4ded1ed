"""`paidan model`."""

from typing import Annotated

import typer

from models.store.folder import ModelFolder, this_user
from models.store.reports import RunReports, version_states
from worker.cli.options import DEFAULT_CONFIG, By, ConfigFile, Folder
from worker.cli.printing import print_table
from worker.cli.terminal import printable
from worker.stream.promotion import config_using, route_check

command = typer.Typer(no_args_is_help=True)


@command.command("list")
def list_versions(path: Folder) -> None:
    """List the versions, oldest first, and who made each one current."""
    folder = ModelFolder(path)
    current, history, reports = folder.current(), folder.history(), RunReports(folder)
    states = version_states(folder, map(reports.read, reports.runs()))
    rows = []
    for manifest in folder.versions():
        gate = manifest.metrics.get("gate")
        scores = [f"{gate.accuracy:.1%}", f"{gate.auto_share:.1%}"] if gate else ["", ""]
        size = f"{sum(manifest.rows.values()):,}"
        rows.append([manifest.version, manifest.recipe_name, size, *scores, states.get(manifest.version, "")])
    print_table(["Version", "Recipe", "Rows", "Gate accuracy", "Dispatched", ""], rows)
    if current not in [row[0] for row in rows]:
        problem = f"The current version, {current}, is missing or damaged. Roll back, or promote another."
        print(printable(problem))
    print()
    for move in history.moves:
        print(printable(f"{move.time}  {move.action:8}  {move.version}  by {move.by}"))


@command.command()
def promote(
    folder: Folder,
    version: Annotated[str, typer.Argument(metavar="VERSION")],
    path: ConfigFile = DEFAULT_CONFIG,
    by: By = None,
    skip_routes: Annotated[
        bool, typer.Option("--skip-routes", help="Do not check that its labels have routes.")
    ] = False,
) -> None:
    """Check a version's files and routes, and make it current. Running workers swap to it."""
    check = None if skip_routes else route_check(folder, config_using(folder, path))
    ModelFolder(folder).promote(version, by or this_user(), check)
    print(f"{version} is now current.")


@command.command()
def rollback(folder: Folder, path: ConfigFile = DEFAULT_CONFIG, by: By = None) -> None:
    """Go back to the version that was current before. Running workers swap to it."""
    check = route_check(folder, config_using(folder, path))
    print(f"{ModelFolder(folder).rollback(by or this_user(), check)} is current again.")
