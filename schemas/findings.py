"""What `paidan check` finds in files of messages."""

import msgspec


class FileSummary(msgspec.Struct, frozen=True):
    path: str
    rows: int
    labelled: int


class UnreadableRow(msgspec.Struct, frozen=True):
    place: str
    problem: str


class RowReference(msgspec.Struct, frozen=True):
    place: str
    id: str
    label: str | None


class RepeatedRows(msgspec.Struct, frozen=True):
    excerpt: str  # masked
    identical: bool  # apart from spacing, letter case and masked numbers
    rows: list[RowReference]


class SimilarLabels(msgspec.Struct, frozen=True):
    rarer: str
    commoner: str


class FileOverlap(msgspec.Struct, frozen=True):
    """So many rows of one file have a near-duplicate in another."""

    path: str
    other: str
    rows: int


class Mislabel(msgspec.Struct, frozen=True):
    row: RowReference
    excerpt: str
    likelier: str
    confidence: float  # in the likelier label


class Findings(msgspec.Struct, frozen=True):
    files: list[FileSummary]
    labels: dict[str, int]
    unreadable: list[UnreadableRow]
    duplicates: list[RepeatedRows]
    conflicts: list[RepeatedRows]
    repeated_ids: list[RepeatedRows]
    similar_labels: list[SimilarLabels]
    unregistered: dict[str, int] | None  # with the rows of each; None without a register
    tiny_labels: dict[str, int]  # with the rows of each
    overlap: list[FileOverlap]
    mislabels: list[Mislabel] | None  # the likeliest first; None with no model good enough to judge
    model_accuracy: float | None  # on labels that are not tiny; None with too few labelled rows
