"""The command line. Each command is a file of its name, which holds a `command`."""

import io
import sys
from collections.abc import Sequence
from pkgutil import resolve_name

import typer

from schemas.errors import PaidanError
from worker.cli.terminal import printable

COMMANDS = {
    "demo": "Train on sample messages, and route others through a built-in broker. Needs no Kafka.",
    "check": "Find duplicates, misspelt labels and likely mislabels, before training.",
    "departments": "Draft a register of departments, or put a changed one in force.",
    "train": "Train a model version. After an interruption, the same command resumes.",
    "evaluate": "Score a model on labelled messages that it was not trained on.",
    "classify": "Print a routed record for each row, as JSON Lines, or write a spreadsheet.",
    "init": "Write paidan.toml for a model's labels. An existing file is never changed.",
    "worker": "Route messages until stopped. SIGTERM or Ctrl-C finishes the work in hand first.",
    "serve": "Answer over HTTP with the record that a worker would publish. Needs no Kafka.",
    "send": "Put a file's messages into a stream, as a portal would.",
    "tail": "Show messages as they reach the department, review and dead-letter topics.",
    "status": "Show each stream's workers, lag, model versions and dead letters.",
    "replay": "Send dead letters back into their stream, each once and under its original id.",
    "sidecar": "Serve the console, collect predictions and corrections, and retrain when it is due.",
    "pool": "Show what has been collected, the audited accuracy, and drift.",
    "audit": "Print the audit sample as JSON Lines. With FILE, record the labels that were filled in.",
    "retrain": "Train a version on all that has been collected. The gate promotes it if it is no worse.",
    "forget": "Erase a message from learning and the console, for good, and list where it remains.",
    "model": "See a model folder's versions, and choose the current one.",
    "user": "Manage who may sign in to the console.",
}


def app_for(arguments: Sequence[str]) -> typer.Typer:
    """Only the command that the arguments name is imported, since some take a second to load."""
    app = typer.Typer(
        help="Route citizen messages from Kafka to the department that should answer them.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # rich tracebacks can show locals: secrets and citizens' words
        rich_markup_mode=None,
    )
    chosen = next((each for each in arguments if not each.startswith("-")), None)
    for name, help in COMMANDS.items():
        command = resolve_name(f"{__name__}.{name}:command") if name == chosen else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=help)
        else:
            app.command(name, help=help)(command)
    return app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app_for(sys.argv[1:])(prog_name="paidan")
    except PaidanError as error:
        sys.exit(f"Error: {printable(str(error))}")
