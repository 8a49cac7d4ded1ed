"""`paidan check`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from schemas.findings import Findings, RepeatedRows
from schemas.layout import AUTOMATIC, Layout
from schemas.records import encode
from schemas.register import NO_REGISTER
from training.calibration.thresholds import LEAST_EVIDENCE
from training.check import check
from worker.cli.file_options import FORMATS, Departments, reads_files
from worker.cli.naming import register_in
from worker.cli.terminal import printable

_ROWS_OF_A_GROUP = 3


@reads_files(labels=True)
def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=f"Messages, as {FORMATS}.")],
    json: Annotated[bool, typer.Option("--json", help="Print every finding, as one JSON object.")] = False,
    top: Annotated[int, typer.Option(min=1, help="How many findings of each kind to print.")] = 10,
    departments: Departments = None,
    layout: Layout = AUTOMATIC,
) -> None:
    findings = check(files, layout, register_in(departments) or NO_REGISTER)
    if json:
        print(encode(findings).decode())
    else:
        print_findings(findings, top)


def print_findings(findings: Findings, top: int) -> None:
    for file in findings.files:
        print(printable(f"{file.path}: {file.rows:,} messages, {file.labelled:,} labelled."))
    print(f"{len(findings.labels):,} labels.")
    sections = _sections(findings)
    for (title, advice), lines in sections.items():
        if lines:
            print(f"\n{title} ({len(lines):,}). {advice}")
            print(*(f"  {printable(line)}" for line in lines[:top]), sep="\n")
            if len(lines) > top:
                print(f"  and {len(lines) - top:,} more: see --top or --json.")
    if clean := [title.lower() for (title, _), lines in sections.items() if not lines]:
        print(f"\nNone found: {', '.join(clean)}.")
    if findings.model_accuracy is None:
        print(f"Mislabels were not looked for. That takes two labels with {LEAST_EVIDENCE} messages each.")
    elif findings.mislabels is None:
        print(
            f"Mislabels were not looked for: a model agrees with only {findings.model_accuracy:.0%} of the "
            "rows of the larger labels, so its word means little. Give each department one name, or add rows."
        )


def _sections(findings: Findings) -> dict[tuple[str, str], list[str]]:
    sizes, problems = findings.labels, Counter(each.problem for each in findings.unreadable)
    first = {each.problem: each.place for each in reversed(findings.unreadable)}
    sections = {
        ("Problems with rows", "`train` stops at these, unless it is given --skip-bad-rows."): [
            f"{rows:,} where {problem} (first, {first[problem]})" for problem, rows in problems.most_common()
        ],
        ("Similar labels", "`paidan departments draft` proposes a register that joins them."): [
            f"{each.rarer!r} ({sizes[each.rarer]:,} rows) and {each.commoner!r} ({sizes[each.commoner]:,})"
            for each in findings.similar_labels
        ],
        ("Tiny labels", f"With under {LEAST_EVIDENCE} different messages, a label gets no dispatches."): [
            f"{label}: {rows}" for label, rows in reversed(findings.tiny_labels.items())
        ],
        ("Conflicting labels", "The same or nearly the same message has several."): [
            _describe(group) for group in findings.conflicts
        ],
        ("Duplicates", "Training keeps each group on one side of its split."): [
            _describe(group) for group in findings.duplicates
        ],
        ("Repeated ids", "Departments keep only one message of each id."): [
            f"{group.rows[0].id}: {_describe(group)}" for group in findings.repeated_ids
        ],
    }
    if findings.unregistered is not None:
        sections["Labels not in the register", "Each counts as a unit, until it is made an alias."] = [
            f"{label}: {rows:,}" for label, rows in findings.unregistered.items()
        ]
    if len(findings.files) > 1:
        sections["Overlaps between files", "A model scores too well on rows that it was trained on."] = [
            f"{each.rows:,} rows of {each.path} have a duplicate in {each.other}" for each in findings.overlap
        ]
    if findings.mislabels is not None:
        sections["Likely mislabels", "The likeliest come first. Read each: the model errs too."] = [
            f"{each.row.place}: {each.row.label} → {each.likelier} ({each.confidence:.0%}) “{each.excerpt}”"
            for each in findings.mislabels
        ]
    return sections


def _describe(group: RepeatedRows) -> str:
    """One row of each label comes first, so that a conflict shows however large the group."""
    first_of_label = {row.label: row for row in reversed(group.rows)}
    shown = list(dict.fromkeys([*reversed(first_of_label.values()), *group.rows]))[:_ROWS_OF_A_GROUP]
    file = shown[0].place.rpartition(", ")[0] + ", "
    places = [shown[0].place, *(row.place.removeprefix(file) for row in shown[1:])]
    if len(first_of_label) > 1:
        places = [f"{place} ({row.label or 'no label'})" for place, row in zip(places, shown, strict=True)]
    if len(group.rows) > len(shown):
        places.append("…")
    return f"“{group.excerpt}” in {len(group.rows):,} rows: {'; '.join(places)}"
