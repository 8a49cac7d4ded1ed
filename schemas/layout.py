"""What a person may say about a file of messages, where the reader cannot tell for itself."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

ColumnRole = Literal["id", "title", "text", "label", "date"]


@dataclass(frozen=True)
class Layout:
    # For each role, the names that its column has in one file or another. "" says that there is none.
    columns: dict[ColumnRole, tuple[str, ...]] = field(default_factory=dict)
    sheets: tuple[str, ...] = ()  # "*" is all that hold messages
    encoding: str | None = None

    def without_labels(self) -> Self:
        """Work that reads no label has no reason to ask which column holds it."""
        return replace(self, columns=self.columns | {"label": ("",)})


AUTOMATIC = Layout()
