from typing import Annotated

import typer

from worker.cli.model_options import Folder
from worker.cli.stream_options import DEFAULT_CONFIG, By, ConfigFile

model = typer.Typer(help="See a model folder's versions, and choose the current one.", no_args_is_help=True)


@model.command("list")
def list_versions(folder: Folder) -> None:
    """List the versions, oldest first, and who made each one current."""
    from worker.version_reports import print_versions

    print_versions(folder)


@model.command()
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
    from models.folder import ModelFolder, this_user
    from worker.promotion import config_serving, route_check

    check = None if skip_routes else route_check(folder, config_serving(folder, path))
    ModelFolder(folder).promote(version, by or this_user(), check)
    print(f"{version} is now current.")


@model.command()
def rollback(folder: Folder, path: ConfigFile = DEFAULT_CONFIG, by: By = None) -> None:
    """Go back to the version that was current before. Running workers swap to it."""
    from models.folder import ModelFolder, this_user
    from worker.promotion import config_serving, route_check

    check = route_check(folder, config_serving(folder, path))
    print(f"{ModelFolder(folder).rollback(by or this_user(), check)} is current again.")
