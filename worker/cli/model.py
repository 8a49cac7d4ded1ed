from typing import Annotated

import typer

from worker.cli.model_options import Folder

model = typer.Typer(help="See a model folder's versions, and choose the current one.", no_args_is_help=True)


@model.command("list")
def list_versions(folder: Folder) -> None:
    """List the versions, oldest first."""
    from worker.reports import print_versions

    print_versions(folder)


@model.command()
def promote(folder: Folder, version: Annotated[str, typer.Argument(metavar="VERSION")]) -> None:
    """Check a version's files and make it current. Workers load it when they next start."""
    from models.folder import ModelFolder

    ModelFolder(folder).promote(version)
    print(f"{version} is now current.")
