"""The rows of one training run, masked and sorted by what each may be used for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from models.store.folder import ModelFolder
from models.text.masking import masked, masked_id
from schemas.errors import PaidanError
from schemas.layout import AUTOMATIC, Layout
from schemas.manifest import ShareName
from schemas.message import Message
from schemas.stored import Origin, StoredRow
from training.data.duplicates import digest, near_duplicate_groups
from training.data.split import SHARES, Examples, assign_shares
from training.reading import read_labelled, read_whole


class Labelled(msgspec.Struct, frozen=True, gc=False):
    id: str
    message: Message
    label: str
    audited: bool = False


@dataclass(frozen=True)
class TrainingData:
    """Every message is already masked."""

    labelled: Sequence[Labelled]  # a fair sample of traffic, so some of it can judge the model
    fit_only: Sequence[Labelled] = ()  # biased or predicted labels, which must not
    unlabelled: Sequence[Message] = ()

    @classmethod
    def read(cls, files: Sequence[Path], unlabelled: Sequence[Path] = ()) -> Self:
        return cls.of(rows_from_files(files, unlabelled))

    @classmethod
    def of(cls, rows: Sequence[StoredRow]) -> Self:
        def labelled(*origins: Origin) -> list[Labelled]:
            return [
                Labelled(row.id, row.message, row.label, row.origin == "audit")
                for row in rows
                if row.label and row.origin in origins
            ]

        return cls(
            labelled("file", "audit"),
            labelled("correction", "prediction"),
            [row.message for row in rows if not row.label],
        )


@dataclass(frozen=True)
class Prepared:
    labels: tuple[str, ...]
    shares: dict[ShareName, Examples]
    fair_fitting: Examples  # without the rows that may only be fitted on
    unlabelled: Examples  # their targets mean nothing
    share_by_digest: dict[str, ShareName]


def prepare(data: TrainingData, folder: ModelFolder, by_date: bool = False) -> Prepared:
    """Split the rows, so that nothing like a row that judges the model is ever learnt from."""
    rows = [*data.labelled, *data.fit_only]
    labels, targets = np.unique(np.array([row.label for row in rows], dtype=object), return_inverse=True)
    messages = [*(row.message for row in rows), *data.unlabelled]
    everything = Examples(
        messages, np.pad(targets, (0, len(data.unlabelled))), near_duplicate_groups(messages)
    )
    digests = np.array([digest(message) for message in messages])
    position = np.arange(len(messages))
    fair, labelled = position < len(data.labelled), position < len(rows)

    versions = folder.versions()
    earlier = folder.shares(versions[-1].version) if versions else {}
    shares = np.full(len(messages), "", dtype=object)
    audited = {digest(row.message) for row in data.labelled if row.audited}
    shares[fair] = assign_shares(everything.where(fair), digests[fair].tolist(), earlier, by_date, audited)
    ever_judged = [earlier.get(name, "fitting") != "fitting" for name in digests.tolist()]
    judging = np.isin(everything.groups, everything.groups[(fair & (shares != "fitting")) | ever_judged])
    shares[labelled & ~fair & ~judging] = "fitting"
    if len(set(everything.targets[shares == "fitting"])) < 2:
        raise PaidanError("The rows to fit on have fewer than two labels. Add rows from other departments.")

    # One of each group is enough: a flood of one complaint must not outvote the labels.
    novel = np.isin(position, np.unique(everything.groups, return_index=True)[1]) & ~labelled & ~judging
    return Prepared(
        labels=tuple(labels),
        shares={name: everything.where(shares == name) for name in SHARES},
        fair_fitting=everything.where(fair & (shares == "fitting")),
        unlabelled=everything.where(novel),
        share_by_digest=earlier
        | {name: share for name, share in zip(digests.tolist(), shares, strict=True) if share},
    )


def rows_from_files(
    files: Sequence[Path],
    unlabelled: Sequence[Path],
    layout: Layout = AUTOMATIC,
    skip_bad_rows: bool = False,
    extra_fields: Sequence[str] = (),
) -> list[StoredRow]:
    found = [
        *read_labelled(files, layout, skip_bad_rows),
        *(
            (row, None)
            for path in unlabelled
            for row in read_whole(path, layout.without_labels(), skip_bad_rows)
        ),
    ]
    return [
        StoredRow(
            id=masked_id(row.id), message=masked(row.message_with(extra_fields)), label=label, origin="file"
        )
        for row, label in found
    ]
