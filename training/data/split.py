"""Assigns each labelled row to fitting, calibration or the gate, for good."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from hashlib import blake2b
from typing import Self

import numpy as np
from numpy.typing import NDArray

from schemas.errors import PaidanError
from schemas.manifest import ShareName
from schemas.message import DATE, Message
from training.data.folds import Indices

SHARES: tuple[ShareName, ...] = ("fitting", "calibration", "gate")  # least protected first
CALIBRATION, GATE = 0.10, 0.05
AUDIT_CALIBRATION, AUDIT_GATE = 0.30, 0.40  # audits are few, and only they show accuracy on live traffic
NO_LABEL = -1


@dataclass(frozen=True)
class Dataset:
    messages: list[Message]
    targets: NDArray[np.int64]  # positions in the version's labels, or NO_LABEL
    groups: NDArray[np.int32]  # near-duplicates share one

    def __len__(self) -> int:
        return len(self.messages)

    def __getitem__(self, indices: Indices) -> Self:
        messages = [self.messages[row] for row in indices]
        return type(self)(messages, self.targets[indices], self.groups[indices])


def assign_shares(
    examples: Dataset,
    digests: Sequence[str],
    earlier: Mapping[str, ShareName],
    by_date: bool = False,
    audited: Collection[str] = (),
) -> list[ShareName]:
    """A group goes where its hash or date says. One that grows keeps its share, though those may change."""
    groups: list[int] = examples.groups.tolist()
    members = defaultdict(list)
    for group, digest in zip(groups, digests, strict=True):
        members[group].append(digest)
    settled = {}
    for group, found in members.items():
        if known := [earlier[digest] for digest in found if digest in earlier]:
            settled[group] = max(known, key=SHARES.index)
    if by_date:
        fresh = _dated_shares(examples)
    else:
        fresh = {group: _hashed_share(min(found), audited) for group, found in members.items()}
    shares = fresh | settled

    # A label whose only examples were held out could never be predicted.
    pairs = sorted(zip(digests, groups, examples.targets.tolist(), strict=True))
    fitted = {target for _, group, target in pairs if shares[group] == "fitting"}
    for _, group, target in pairs:
        if target not in fitted and group not in settled:
            shares[group] = "fitting"
            fitted.add(target)
    return [shares[group] for group in groups]


def _hashed_share(digest: str, audited: Collection[str]) -> ShareName:
    calibration, gate = (AUDIT_CALIBRATION, AUDIT_GATE) if digest in audited else (CALIBRATION, GATE)
    # Hashed again, because the least of several digests leans towards zero.
    position = int.from_bytes(blake2b(digest.encode(), digest_size=4).digest()) / 2**32
    return _share_at(position, calibration, gate)


def _dated_shares(examples: Dataset) -> dict[int, ShareName]:
    """Whole days: the last go to the gate, and those before to calibration. A group goes by its latest."""
    try:
        days = [date.fromisoformat(m.field(DATE)[:10]).toordinal() for m in examples.messages]
    except ValueError:
        raise PaidanError(
            'This recipe holds out the latest days, so every labelled row needs a "date" such as 2023-07-01. '
            'Add it, or set hold_out = "hash" in the recipe.'
        ) from None
    later = 1 - np.sort(days).searchsorted(days, side="right") / len(days)
    earliest_first = sorted(zip(later, examples.groups.tolist(), strict=True), reverse=True)
    return {group: _share_at(position) for position, group in earliest_first}


def _share_at(position: float, calibration: float = CALIBRATION, gate: float = GATE) -> ShareName:
    if position < gate:
        return "gate"
    return "calibration" if position < gate + calibration else "fitting"
