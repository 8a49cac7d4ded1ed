"""Which of a message's corrections counts, and who then holds it. Nothing here touches Kafka.

The highest revision wins, and of equals the latest. Departments know only "keep the highest revision", so
the winner of a tie goes back into the topic with its revision raised, and is forwarded when it is read there.
"""

from typing import Literal

import msgspec
from msgspec.structs import replace

Action = Literal["forward", "confirm", "drop", "restate", "repeat_winner"]


class Place(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Where a correction is in its topic."""

    partition: int
    offset: int
    timestamp: int


class Verdict(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What a person decided, and who, as checksums: they are only ever compared."""

    outcome: int
    by: int


class Claim(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What the rules need of a correction."""

    revision: int
    verdict: Verdict
    place: Place
    held_by: str | None  # when the record that it corrects was sent
    goes_to: str | None  # None closes the message
    confirms: bool
    replayed: bool  # from the dead letters, so its first delivery may have failed


class Entry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What the ledger keeps of a corrected message."""

    revision: int
    verdicts: tuple[Verdict, ...]  # at that revision, with the winner last
    place: Place | None  # of the winner, or None once the message is forgotten
    holders: tuple[str, ...]
    former_holders: tuple[str, ...]

    def all_say(self, outcome: int) -> bool:
        return all(verdict.outcome == outcome for verdict in self.verdicts)


class Resolution(msgspec.Struct, frozen=True, gc=False):
    action: Action
    entry: Entry
    withdraw_from: tuple[str, ...] = ()


def resolve(claim: Claim, entry: Entry | None) -> Resolution:
    entry = entry or Entry(0, (), None, (), ())
    # A correction is how the ledger learns who was sent the message in the first place.
    if claim.held_by and claim.held_by not in (*entry.holders, *entry.former_holders):
        entry = replace(entry, holders=(*entry.holders, claim.held_by))
    if claim.revision > entry.revision:
        return _newer(claim, entry)
    if claim.revision == entry.revision:
        return _equal(claim, entry)
    # Compaction keeps a partition's last record, and people's labels are rebuilt from what it keeps.
    place, winner = claim.place, entry.place
    hides_winner = winner and winner.partition == place.partition and winner.offset < place.offset
    return Resolution("repeat_winner" if hides_winner else "drop", entry)


def _newer(claim: Claim, entry: Entry) -> Resolution:
    # Beyond revision 1, it may confirm a change that was compacted away before anyone forwarded it.
    changes_nothing = entry.all_say(claim.verdict.outcome) if entry.verdicts else claim.revision == 1
    entry = replace(entry, revision=claim.revision, verdicts=(claim.verdict,), place=claim.place)
    return Resolution("confirm", entry) if claim.confirms and changes_nothing else _forward(claim, entry)


def _equal(claim: Claim, entry: Entry) -> Resolution:
    place, winner = claim.place, entry.place
    agrees = entry.all_say(claim.verdict.outcome)
    if claim.verdict in entry.verdicts:
        if not agrees:
            return Resolution("drop", entry)
        # Compaction will keep this copy, but repeating a verdict does not make it any later.
        entry = replace(entry, place=replace(place, timestamp=(winner or place).timestamp))
        return _forward(claim, entry) if claim.replayed else Resolution("drop", entry)
    if winner and winner.partition != place.partition and place.timestamp < winner.timestamp:
        return Resolution("drop", entry)
    entry = replace(entry, verdicts=(*entry.verdicts, claim.verdict), place=place)
    return Resolution("drop" if agrees else "restate", entry)


def _forward(claim: Claim, entry: Entry) -> Resolution:
    leaving = tuple(topic for topic in entry.holders if topic != claim.goes_to)
    former = tuple(topic for topic in (*entry.former_holders, *leaving) if topic != claim.goes_to)
    holders = (claim.goes_to,) if claim.goes_to else ()
    return Resolution("forward", replace(entry, holders=holders, former_holders=former), leaving)
