from pathlib import Path
from typing import Annotated

import typer

from schemas.layout import AUTOMATIC, Layout
from worker.cli.file_options import reads_files


@reads_files(labels=False)
def demo(
    recipe: Annotated[str, typer.Option(help="`fast` takes seconds and downloads nothing.")] = "cascade",
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="Use this model, and train none.")] = None,
    messages: Annotated[Path | None, typer.Option(metavar="FILE", help="Send these, not samples.")] = None,
    encoder: Annotated[str | None, typer.Option(help="A BERT-family hub name or local folder.")] = None,
    layout: Layout = AUTOMATIC,
) -> None:
    """Train on sample messages, and route others through a built-in broker. Needs no Kafka."""
    from worker.demo import run_demo

    run_demo(recipe, model, messages, encoder, layout)
