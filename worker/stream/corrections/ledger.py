"""Which of a message's corrections counts. Nothing here touches Kafka.

The highest revision wins, and of equals the latest. Departments know only "keep the highest
revision", so the winner of a tie goes back into the topic with its revision raised. The topic is
thus the only state, and a message's last record, which compaction keeps, is always the winner.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, Self

import msgspec

from schemas.corrections import Correction


class Entry(msgspec.Struct, frozen=True, gc=False):
    revision: int
    outcome: tuple[str, bool, str | None]  # the label, whether it returns to review, and why it is closed
    by: str | None
    confirms: bool
    timestamp: int
    partition: int
    offset: int

    @classmethod
    def of(cls, correction: Correction, timestamp: int, partition: int, offset: int) -> Self:
        record = correction.record
        outcome = (record.label, correction.to_review, record.closed)
        return cls(record.revision, outcome, record.by, correction.confirms, timestamp, partition, offset)

    def repeats(self, other: Self) -> bool:
        return (self.revision, self.outcome, self.by) == (other.revision, other.outcome, other.by)

    def precedes(self, other: Self) -> bool:
        if self.partition == other.partition:
            return self.offset < other.offset
        return (self.timestamp, self.partition) < (other.timestamp, other.partition)


class Resolution(msgspec.Struct, frozen=True):
    action: Literal["forward", "confirm", "drop", "restate", "repeat_winner"]
    winner: Entry


def resolve(entry: Entry, known: Sequence[Entry], complete: bool) -> Resolution:
    """`known` holds the message's corrections, this one too, with each partition's in order.

    Unless `complete`, compaction may have removed some of them.
    """
    firsts = [each for index, each in enumerate(known) if not any(map(each.repeats, known[:index]))]
    top = max(each.revision for each in firsts)
    # Each partition's last contender, and of those the latest: an order that every worker agrees on.
    lasts = {each.partition: each for each in firsts if each.revision == top}
    winner = max(lasts.values(), key=lambda each: (each.timestamp, each.partition))
    outcomes = defaultdict(set)
    for each in firsts:
        outcomes[each.revision].add(each.outcome)
    conflict = any(len(found) > 1 for found in outcomes.values())
    tied = len(outcomes[top]) > 1  # departments cannot choose between two outcomes of one revision
    # A first correction is withdrawn from one holder alone, which is wrong if a rival was compacted away.
    may_hide_a_tie = top == 1 and not complete and not entry.confirms

    if not entry.repeats(winner):
        beside = [each for each in known if each.repeats(winner) and each.partition == entry.partition]
        if beside and beside[-1].precedes(entry):
            return Resolution("drop" if tied else "repeat_winner", winner)
        if conflict or not entry.precedes(winner):
            return Resolution("drop", winner)
    elif tied or may_hide_a_tie:
        return Resolution("restate", winner)

    earlier = [revision for revision in outcomes if revision < entry.revision]
    as_it_was = not earlier or outcomes[max(earlier)] == {entry.outcome}
    silent = entry.confirms and as_it_was and not conflict and (complete or entry.revision == 1)
    return Resolution("confirm" if silent else "forward", winner)
