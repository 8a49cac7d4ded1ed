"""Chooses what a retraining learns from: the original rows, people's labels, and the pool."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from schemas.config.sidecar import Learning
from schemas.register import Register
from schemas.routes import Routes
from schemas.stored import StoredRow
from schemas.translatable import Translatable, translatable
from training.data.duplicates import digest, near_duplicate_groups


@dataclass(frozen=True)
class Mix:
    lasting: list[StoredRow]  # from files and people, to be kept beside the version
    pooled: list[StoredRow]  # these expire, so no copy is kept
    notes: list[Translatable]


def mix(
    originals: Sequence[StoredRow],
    people: Sequence[StoredRow],
    pool: Sequence[StoredRow],
    routes: Routes,
    trusted: Callable[[str, Collection[str]], bool],
    settings: Learning,
    same_id: Callable[[str], str] = str,
) -> Mix:
    """`trusted` says whether a version's predictions can teach a model with those labels.

    Rows keep the names that they were given, so that a wrong alias in the register can be taken back.
    `same_id` gives one value for all the forms in which an id can be stored.
    """
    register = routes.register
    labels, notes = _labels(originals, people, routes, settings.min_new_label_rows)
    heeded = [
        row
        for row in people
        if row.label and (register.name(row.label) in labels or register.manual(row.label))
    ]
    lasting = _with_people(originals, heeded)
    judged = {same_id(row.id) for row in people}
    pool = sorted((row for row in pool if same_id(row.id) not in judged), key=lambda row: (-row.time, row.id))
    believed = {version: trusted(version, labels) for version in {row.model for row in pool}}

    # The model's own labels may at most match people's, or it would mostly be learning from itself.
    room = Counter(register.name(row.label) for row in lasting if row.label)
    allowed = {label: int(count * settings.predicted_ratio) for label, count in room.items()}
    settled = [row for row in (*lasting, *people) if row.label or row.origin != "file"]
    groups = near_duplicate_groups([row.message for row in (*settled, *pool)]).tolist()
    spoken_for, pooled = set(groups[: len(settled)]), []
    for row, group in zip(pool, groups[len(settled) :], strict=True):
        if group in spoken_for:
            continue
        spoken_for.add(group)
        if row.label is None:
            pooled.append(row)
        elif believed[row.model] and allowed.get(unit := register.name(row.label), 0) > 0:
            allowed[unit] -= 1
            pooled.append(row)
    return Mix(lasting, pooled, notes)


def _labels(
    originals: Sequence[StoredRow], people: Sequence[StoredRow], routes: Routes, least: int
) -> tuple[set[str], list[Translatable]]:
    """A label that only people have given becomes a department once it has a route and enough rows."""
    known = {unit for unit, _ in _taught(originals, routes.register)} | routes.register.labels()
    labels, notes = set(known), []
    given = Counter(unit for unit, _ in _taught(people, routes.register))
    for label, count in sorted(given.items()):
        if label in known:
            continue
        if routes.renamed(label) not in routes:
            note = translatable(
                "label_has_no_route",
                "{rows} rows labelled {label} are kept, and left out until it has a route.",
                rows=count,
                label=label,
            )
            notes.append(note)
        elif count < least:
            note = translatable(
                "label_has_few_rows",
                "{rows} rows labelled {label} are kept, and left out until there are {least}.",
                rows=count,
                label=label,
                least=least,
            )
            notes.append(note)
        else:
            labels.add(label)
    return labels, notes


def _taught(rows: Sequence[StoredRow], register: Register) -> set[tuple[str, str]]:
    """Each row's unit and id."""
    return {
        (register.name(row.label), row.id) for row in rows if row.label and not register.manual(row.label)
    }


def _with_people(originals: Sequence[StoredRow], people: Sequence[StoredRow]) -> list[StoredRow]:
    """A person's latest word on a message replaces its label everywhere.

    Rows are matched by their words, since a file's ids need not be the portal's.
    """
    in_order = [(digest(row.message), row) for row in sorted(people, key=lambda row: (row.time, row.id))]
    latest = {name: row.label for name, row in in_order}
    rows, placed = [], set()
    for row in originals:
        name = digest(row.message)
        if row.label:
            rows.append(replace(row, label=latest.get(name, row.label)))
            placed.add(name)
        elif name not in latest:
            rows.append(row)
    # Audits first: one that is also corrected is still part of a random sample.
    for name, row in sorted(in_order, key=lambda pair: pair[1].origin != "audit"):
        if name in latest and name not in placed:
            rows.append(replace(row, label=latest[name]))
            placed.add(name)
    return rows
