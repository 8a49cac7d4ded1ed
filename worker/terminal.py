"""Keeps other people's text from acting on a terminal."""


def printable(text: str) -> str:
    """One line, with escape codes and other control characters turned into spaces."""
    return "".join(character if character.isprintable() else " " for character in text)
