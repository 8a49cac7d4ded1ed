"""The errors that are shown to a person instead of a traceback."""

from schemas.translatable import Text


class PaidanError(Exception):
    """Its text says what failed and how to fix it."""

    def __init__(self, text: Text) -> None:
        super().__init__(text)
        self.text = text


class MissingAttribute(PaidanError):
    """A message lacks a field that the recipe reads. The text names the field, and quotes no message."""
