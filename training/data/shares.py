"""The rows of one training run, masked and sorted by what each may be used for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from models.store.folder import ModelFolder
from models.text.masking import masked
from schemas.errors import PaidanError
from schemas.layout import AUTOMATIC, Layout
from schemas.manifest import ShareName
from schemas.message import DATE, Message
from schemas.register import NO_REGISTER, Register
from schemas.stored import Origin, StoredRow
from training.data.digests import as_format_1_stored, note_new_masking, shares_today
from training.data.duplicates import digest, near_duplicate_groups
from training.data.folds import Indices
from training.data.periods import NO_DAY, Days, days_of_rows, groups_by_period
from training.data.split import NO_LABEL, SHARES, Dataset, assign_shares
from training.reading import read_labelled, read_whole
from training.reading.row import Row


class Labelled(msgspec.Struct, frozen=True, gc=False):
    id: str
    message: Message
    label: str
    audited: bool = False
    time: int = 0  # of a row that came from the stream


@dataclass(frozen=True)
class TrainingData:
    """Every message is already masked."""

    labelled: Sequence[Labelled]  # a representative sample of traffic, so some of it can be held out
    fit_only: Sequence[Labelled] = ()  # biased or predicted labels, which are never held out
    unlabelled: Sequence[Message] = ()
    register: Register = NO_REGISTER

    @classmethod
    def read(cls, files: Sequence[Path], unlabelled: Sequence[Path] = ()) -> Self:
        """For a run that stores no rows."""
        found = read_files(files, unlabelled)
        return cls(
            [Labelled(row.id, masked(row.message), label) for row, label in found if label],
            unlabelled=[masked(row.message) for row, label in found if not label],
        )

    @classmethod
    def of(cls, rows: Sequence[StoredRow], register: Register = NO_REGISTER) -> Self:
        """Under today's names, and without the rows of manual units."""

        def labelled(*origins: Origin) -> list[Labelled]:
            return [
                Labelled(row.id, row.message, register.name(row.label), row.origin == "audit", int(row.time))
                for row in rows
                if row.label and row.origin in origins and not register.manual(row.label)
            ]

        return cls(
            labelled("file", "audit"),
            labelled("correction", "prediction"),
            [row.message for row in rows if not row.label],
            register,
        )


@dataclass(frozen=True)
class Split:
    labels: tuple[str, ...]
    rows: Dataset  # all of them, labelled or not
    days: Days  # of the rows that can be held out, if they have dates
    shares: dict[ShareName, Indices]
    representative: Indices  # the fitting rows that a fold may hold out
    unlabelled: Indices
    share_by_digest: dict[str, ShareName]
    register: Register


def split_rows(data: TrainingData, folder: ModelFolder, by_date: bool = False) -> Split:
    """Nothing is learnt from a near-duplicate of a row that this version or an earlier one holds out."""
    labelled = [*data.labelled, *data.fit_only]
    registered = data.register.labels()
    labels = sorted({row.label for row in labelled} | registered)
    position = {label: target for target, label in enumerate(labels)}
    messages = [*(row.message for row in labelled), *data.unlabelled]
    targets = np.array(
        [position[row.label] for row in labelled] + [NO_LABEL] * len(data.unlabelled), np.int64
    )
    rows = Dataset(messages, targets, near_duplicate_groups(messages))
    digests = np.array([digest(message) for message in messages])
    sample, fit_only, unlabelled = np.split(np.arange(len(rows)), [len(data.labelled), len(labelled)])

    versions = folder.versions()
    earlier = shares_today(folder, versions[-1].version) if versions else {}
    shares = np.full(len(rows), "", dtype=object)
    audited = {digest(row.message) for row in data.labelled if row.audited}
    shares[sample] = assign_shares(rows[sample], digests[sample].tolist(), earlier, by_date, audited)
    held_out_before = np.array([earlier.get(name, "fitting") != "fitting" for name in digests.tolist()], bool)
    held_out = (shares == "calibration") | (shares == "gate") | held_out_before
    would_leak = np.isin(rows.groups, rows.groups[held_out])
    shares[fit_only[~would_leak[fit_only]]] = "fitting"
    if len({labels[target] for target in targets[shares == "fitting"]} | registered) < 2:
        raise PaidanError("The rows to fit on have fewer than two labels. Add rows from other departments.")

    known = would_leak | np.isin(rows.groups, rows.groups[targets != NO_LABEL])
    new = unlabelled[~known[unlabelled]]
    # One of each group is enough: a flood of one complaint must not outvote the labels.
    _, first_of_group = np.unique(rows.groups[new], return_index=True)
    assigned = {name: share for name, share in zip(digests.tolist(), shares, strict=True) if share}
    days = np.full(len(rows), NO_DAY)
    written = [row.message.field(DATE) for row in data.labelled]
    days[sample] = days_of_rows(written, [row.time for row in data.labelled])
    return Split(
        labels=tuple(labels),
        rows=Dataset(messages, targets, groups_by_period(rows, days)) if days.any() else rows,
        days=days,
        shares={name: np.flatnonzero(shares == name) for name in SHARES},
        representative=sample[shares[sample] == "fitting"],
        unlabelled=np.sort(new[first_of_group]),
        share_by_digest=earlier | assigned,
        register=data.register,
    )


def read_files(
    files: Sequence[Path], unlabelled: Sequence[Path], layout: Layout = AUTOMATIC, skip_bad_rows: bool = False
) -> list[tuple[Row, str | None]]:
    found: list[tuple[Row, str | None]] = [*read_labelled(files, layout, skip_bad_rows)]
    for path in unlabelled:
        found += [(row, None) for row in read_whole(path, layout.without_labels(), skip_bad_rows)]
    return found


def rows_to_store(
    found: Sequence[tuple[Row, str | None]], folder: ModelFolder, extra_fields: Sequence[str]
) -> list[StoredRow]:
    """Masked, without forgotten ones, and with the shares that they had if format 1 read the same files."""
    rows = [
        StoredRow(
            id=folder.ids.of(row.id),
            message=masked(row.message_with(extra_fields)),
            label=label,
            origin="file",
        )
        for row, label in found
    ]
    if folder.versions():
        earlier = (as_format_1_stored(row.message) for row, _ in found)
        with folder.locked():
            note_new_masking(folder, zip(earlier, (row.message for row in rows), strict=True))
    return folder.forgotten.leave_out(rows)
