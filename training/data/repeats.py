"""Messages and ids that occur more than once."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from schemas.findings import FileOverlap, FileSummary, RepeatedRows, RowReference
from schemas.message import Message
from training.data.duplicates import digest
from training.reading.row import Row, excerpt

_EXCERPT = 40


@dataclass(frozen=True)
class Repeats:
    rows: Sequence[Row]
    messages: Sequence[Message]  # masked
    groups: NDArray[np.int32]

    def duplicates(self, conflicting: bool) -> list[RepeatedRows]:
        return [
            self._group(places)
            for places in _repeated(self.groups.tolist())
            if (len({self.rows[place].label for place in places} - {None}) > 1) == conflicting
        ]

    def repeated_ids(self) -> list[RepeatedRows]:
        """Departments keep one message of each id, so the others would be lost."""
        found = map(self._group, _repeated(row.id for row in self.rows))
        return [group for group in found if not group.identical]

    def overlap(self, files: Sequence[FileSummary]) -> list[FileOverlap]:
        parts = np.split(self.groups, np.cumsum([file.rows for file in files])[:-1])
        return [
            FileOverlap(file.path, other.path, rows)
            for (file, groups), (other, others) in permutations(zip(files, parts, strict=True), 2)
            if (rows := int(np.isin(groups, others).sum()))
        ]

    def reference(self, place: int) -> RowReference:
        row = self.rows[place]
        return RowReference(row.place, row.id, row.label)

    def excerpt(self, place: int) -> str:
        return excerpt(f"{self.messages[place].title} {self.messages[place].text}", _EXCERPT)

    def _group(self, places: list[int]) -> RepeatedRows:
        identical = len({digest(self.messages[place]) for place in places}) == 1
        return RepeatedRows(self.excerpt(places[0]), identical, [self.reference(place) for place in places])


def _repeated(keys: Iterable[Hashable]) -> list[list[int]]:
    """The places of each key that has several, the most repeated first."""
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    return sorted((each for each in places.values() if len(each) > 1), key=len, reverse=True)
