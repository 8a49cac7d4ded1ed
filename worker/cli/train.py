"""`paidan train`."""

from pathlib import Path
from typing import Annotated

import typer

from models.store.folder import ModelFolder, this_user
from models.store.reports import RunReports
from schemas.config.sidecar import Gate
from schemas.layout import AUTOMATIC, Layout
from schemas.manifest import Manifest
from schemas.stored import RunReport
from training.train import train
from worker.cli.file_options import FORMATS, Departments, SkipBadRows, reads_files
from worker.cli.options import DEFAULT_CONFIG, ConfigFile, Device
from worker.cli.printing import EXIT_CODES, print_run
from worker.cli.trained import print_trained
from worker.stream.promotion import config_using, route_check, streams_of


@reads_files(labels=True)
def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to add a version to.")],
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE...]", help=f"Labelled {FORMATS}. With --departments, none is needed."),
    ] = None,
    recipe: Annotated[
        str,
        typer.Option(
            help="A TOML file, or one of cascade, fast, bert, ptr4bert, "
            "e3w, legact, legact-lite, stacktext, udcnn-lstm."
        ),
    ] = "cascade",
    unlabelled: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Messages to learn from without labels. Repeatable."),
    ] = None,
    departments: Departments = None,
    field: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A column to use as evidence, such as a district. Repeatable."),
    ] = None,
    encoder: Annotated[str | None, typer.Option(help="A BERT-family hub name or local folder.")] = None,
    target_accuracy: Annotated[
        float | None, typer.Option(help="What automatic dispatch must reach. The usual target is 0.95.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Replaces the recipe's seed.")] = None,
    device: Device = "auto",
    gate: Annotated[
        bool, typer.Option(help="Put a folder's later versions through the gate, and promote if they pass.")
    ] = True,
    path: ConfigFile = DEFAULT_CONFIG,
    skip_bad_rows: SkipBadRows = False,
    layout: Layout = AUTOMATIC,
) -> None:
    manifest = train(
        files or [],
        out,
        recipe,
        unlabelled=unlabelled or [],
        departments=departments,
        fields=field or [],
        encoder=encoder,
        seed=seed,
        target_accuracy=target_accuracy,
        device=device,
        layout=layout,
        skip_bad_rows=skip_bad_rows,
    )
    print_trained(manifest)
    if gate and (report := gate_trained(out, manifest, path, device)):
        print_run(report, out)
        if report.outcome == "refused":
            raise typer.Exit(EXIT_CODES["refused"])


def gate_trained(folder: Path, manifest: Manifest, path: Path, device: Device) -> RunReport | None:
    """What follows `paidan train`. None if the version is current already, as a folder's first is."""
    from training.retraining.judging import pass_gate

    versions, config = ModelFolder(folder), config_using(folder, path)
    if versions.current() == manifest.version:
        return None
    reports = RunReports(versions)
    report = pass_gate(
        versions,
        reports.new(this_user()),
        manifest.version,
        gate=config.gate if config else Gate(),
        device=device,
        check=route_check(folder, config),
        rename=config.streams[streams_of(config, folder)[0]].rename if config else {},
    )
    return reports.save(report)
