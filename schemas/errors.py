"""The error that is shown to a person instead of a traceback."""


class PaidanError(Exception):
    """Its text says what failed and how to fix it."""
