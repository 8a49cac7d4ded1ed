"""What `paidan check` finds in files of messages."""

import msgspec


class FileSummary(msgspec.Struct, frozen=True):
    path: str
    rows: int
    labelled: int


class Unreadable(msgspec.Struct, frozen=True):
    place: str
    problem: str


class Sighting(msgspec.Struct, frozen=True):
    """One row."""

    place: str
    id: str
    label: str | None


class Group(msgspec.Struct, frozen=True):
    excerpt: str  # masked
    identical: bool  # apart from spacing, letter case and masked numbers
    rows: list[Sighting]


class Spellings(msgspec.Struct, frozen=True):
    rarer: str
    commoner: str


class SharedRows(msgspec.Struct, frozen=True):
    """So many rows of one file have a near-duplicate in another."""

    path: str
    other: str
    rows: int


class Suspect(msgspec.Struct, frozen=True):
    row: Sighting
    excerpt: str
    likelier: str
    confidence: float  # in the likelier label


class Findings(msgspec.Struct, frozen=True):
    files: list[FileSummary]
    labels: dict[str, int]
    unreadable: list[Unreadable]
    duplicates: list[Group]
    conflicts: list[Group]
    repeated_ids: list[Group]
    similar_labels: list[Spellings]
    tiny_labels: dict[str, int]  # with the rows of each
    overlap: list[SharedRows]
    mislabels: list[Suspect] | None  # the likeliest first; None with too few labelled rows to judge
