"""The command line. Each command is a file, and imports what is heavy only when it runs."""

import io
import sys

import typer

from schemas.errors import PaidanError
from worker.cli import (
    audit,
    check,
    classify,
    demo,
    evaluate,
    forget,
    init,
    model,
    pool,
    replay,
    retrain,
    send,
    sidecar,
    status,
    tail,
    train,
    user,
    worker,
)
from worker.terminal import printable

app = typer.Typer(
    help="Route citizen messages from Kafka to the department that should answer them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # rich tracebacks can show locals: secrets and citizens' words
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    check.check,
    train.train,
    evaluate.evaluate,
    classify.classify,
    init.init,
    worker.worker,
    send.send,
    tail.tail,
    status.status,
    replay.replay,
    sidecar.sidecar,
    pool.pool,
    audit.audit,
    retrain.retrain,
    forget.forget,
):
    app.command()(command)
app.add_typer(model.model, name="model")
app.add_typer(user.user, name="user")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="paidan")
    except PaidanError as error:
        sys.exit(f"Error: {printable(str(error))}")
