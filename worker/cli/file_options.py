"""The options of every command that reads a file of messages."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from schemas.errors import PaidanError
from schemas.layout import ColumnRole, Layout
from training.progress import show_steps
from training.reading import BadRowCount, OnBadRow
from worker.cli.terminal import printable

Command = Callable[..., None]
FORMATS = "xlsx, xls, CSV, TSV or JSON Lines"
Departments = Annotated[
    Path | None,
    typer.Option(metavar="REGISTER", help="A table of the departments: their names, parents and aliases."),
]
SkipBadRows = Annotated[
    bool, typer.Option("--skip-bad-rows", help="Count unreadable or unlabelled rows, and go on without them.")
]

_COLUMN_HELP: dict[ColumnRole, str] = {
    "text": "The column with the message. A+B joins two. Repeat it for files that differ.",
    "title": 'The column with the title, or "" for none.',
    "label": "The column with the label. A+B joins two levels.",
    "id": 'The column with the id, or "" to number the rows.',
    "date": "The column with the date, for recipes that read one.",
}


def _option(name: str, kind: Any, help: str) -> inspect.Parameter:
    annotation = Annotated[kind | None, typer.Option(metavar="NAME", help=help)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def reads_files(labels: bool) -> Callable[[Command], Command]:
    """Gives a command these options in place of its `layout` parameter, which they then fill."""
    roles = [role for role in _COLUMN_HELP if labels or role != "label"]
    options = [
        *(_option(f"{role}_column", list[str], _COLUMN_HELP[role]) for role in roles),
        _option("sheet", list[str], 'The sheet to read, or "*" for all with messages. Repeatable.'),
        _option("encoding", str, "Of a text file, if it is not told correctly: utf-8, gb18030, big5..."),
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(sheet: list[str] | None, encoding: str | None, **arguments: Any) -> None:
            show_steps()
            named = {role: tuple(names) for role in roles if (names := arguments.pop(f"{role}_column"))}
            layout = Layout(named, tuple(sheet or ()), encoding)
            command(layout=layout if labels else layout.without_labels(), **arguments)

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "layout"]
        run.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in (*own, *options)}
        return run

    return decorate


@contextmanager
def naming_bad_rows(fate: str) -> Iterator[OnBadRow]:
    """The work goes on past a bad row, and the command fails at its end."""
    bad_rows = BadRowCount(lambda bad: print(printable(str(bad)), file=sys.stderr))
    yield bad_rows
    if bad_rows:
        raise PaidanError(f"{len(bad_rows):,} unreadable row(s), listed above, {fate}")
