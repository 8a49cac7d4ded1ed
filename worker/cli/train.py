from pathlib import Path
from typing import Annotated

import typer

from schemas.layout import AUTOMATIC, Layout
from worker.cli.file_options import FORMATS, SkipBadRows, reads_files
from worker.cli.model_options import Device
from worker.cli.stream_options import DEFAULT_CONFIG, ConfigFile


@reads_files(labels=True)
def train(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=f"Labelled {FORMATS}.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to add a version to.")],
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
    """Train a model version. After an interruption, the same command resumes."""
    from training.train import train
    from worker.promotion import gate_trained
    from worker.reports import print_trained
    from worker.version_reports import print_run

    manifest = train(
        files,
        out,
        recipe,
        unlabelled=unlabelled or [],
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
