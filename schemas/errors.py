"""The errors that are shown to a person instead of a traceback."""


class PaidanError(Exception):
    """Its text says what failed and how to fix it."""


class MissingAttribute(PaidanError):
    """A message lacks a field that the recipe reads. The text names the field, and quotes no message."""
