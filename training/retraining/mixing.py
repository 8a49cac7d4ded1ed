"""Chooses what a retraining learns from: the original rows, people's labels, and the pool."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from schemas.config.sidecar import Learning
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
    has_route: Callable[[str], bool],
    trusted: Callable[[str, Collection[str]], bool],
    settings: Learning,
    same_id: Callable[[str], str] = str,
) -> Mix:
    """`trusted` says whether a version's predictions can teach a model with those labels.

    `same_id` gives one value for all the forms in which an id can be stored.
    """
    known = {row.label for row in originals if row.label}
    labels, notes = _labels(known, people, has_route, settings.min_new_label_rows)
    lasting = _with_people(originals, people, labels)
    judged = {same_id(row.id) for row in people}
    pool = sorted((row for row in pool if same_id(row.id) not in judged), key=lambda row: (-row.time, row.id))
    believed = {version: trusted(version, labels) for version in {row.model for row in pool}}

    # The model's own labels may at most match people's, or it would mostly be learning from itself.
    room = Counter(row.label for row in lasting if row.label)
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
        elif believed[row.model] and allowed.get(row.label, 0) > 0:
            allowed[row.label] -= 1
            pooled.append(row)
    return Mix(lasting, pooled, notes)


def _labels(
    known: set[str], people: Sequence[StoredRow], has_route: Callable[[str], bool], least: int
) -> tuple[set[str], list[Translatable]]:
    """A label that only people have given becomes a department once it has a route and enough rows."""
    labels, notes = set(known), []
    given = Counter(label for label, _ in {(row.label, row.id) for row in people} if label)
    for label, count in sorted(given.items()):
        if label in known:
            continue
        if not has_route(label):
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


def _with_people(
    originals: Sequence[StoredRow], people: Sequence[StoredRow], labels: Collection[str]
) -> list[StoredRow]:
    """A person's latest word on a message replaces its label everywhere.

    Rows are matched by their words, since a file's ids need not be the portal's.
    """
    in_order = [(digest(row.message), row) for row in sorted(people, key=lambda row: (row.time, row.id))]
    latest = {name: row.label for name, row in in_order if row.label in labels}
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
