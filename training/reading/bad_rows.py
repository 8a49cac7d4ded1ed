"""Rows that cannot be read, and the count that is kept of them."""

from collections import Counter
from collections.abc import Callable

import msgspec

from schemas.errors import PaidanError

_SHOWN_PROBLEMS = 5


class BadRow(msgspec.Struct, frozen=True):
    place: str
    problem: str  # in the same words for every row that has it, so that they can be counted
    advice: str = "Mend or remove the row."

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}. {self.advice}"


OnBadRow = Callable[[BadRow], None]


def stop(bad: BadRow) -> None:
    raise PaidanError(str(bad))


class Tally:
    """Counts bad rows by their problem, and keeps the first of each."""

    def __init__(self, tell: OnBadRow | None = None) -> None:
        self.counts: Counter[str] = Counter()
        self.first: dict[str, BadRow] = {}
        self._tell = tell

    def __call__(self, bad: BadRow) -> None:
        self.counts[bad.problem] += 1
        self.first.setdefault(bad.problem, bad)
        if self._tell:
            self._tell(bad)

    def __len__(self) -> int:
        return self.counts.total()

    def __str__(self) -> str:
        commonest = self.counts.most_common(_SHOWN_PROBLEMS)
        parts = [f"{n:,} where {problem} (first, {self.first[problem].place})" for problem, n in commonest]
        if rest := len(self) - sum(n for _, n in commonest):
            parts.append(f"{rest:,} for other reasons")
        return "; ".join(parts)
