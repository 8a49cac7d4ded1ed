"""What the rules of masking are written with.

RE2 runs their patterns, in a time that grows only with the text's length. It cannot look ahead or behind,
so a rule's function does that.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import re2

from models.text.simplified import to_simplified

HAN = "[㐀-鿿]"
DIGIT = "[0-9０-９]"
LETTER = "[a-zａ-ｚ]"
LETTER_OR_DIGIT = "[a-z0-9ａ-ｚ０-９]"
SPACE = "[ \t\r\n\xa0\u3000]"
COLON = "[:：∶]"
DASHES = "－‐‑‒–—―−"  # besides the hyphen
OPENING_MARKS = "(（【「“\"'"

IGNORING_CASE = re2.Options()
IGNORING_CASE.case_sensitive = False
IGNORING_CASE.max_mem = 2**25  # RE2 builds its automaton as it goes, and starts again whenever this is full


class Match(NamedTuple):
    """A rule's first group, and where it stands in the text."""

    text: str
    start: int
    end: int
    detail: str


@dataclass(frozen=True, eq=False)
class Rule:
    """The pattern's first group is a personal detail, if `applies` agrees."""

    placeholder: str
    pattern: str
    applies: Callable[[Match], bool] = lambda found: True
    # Something short that every match holds. Every message is searched for it, in place of a slow pattern.
    hint: str = ""

    @cached_property
    def _compiled(self) -> Any:
        return re2.compile(with_traditional(self.pattern), IGNORING_CASE)

    def matches(self, text: str) -> Iterator[Match]:
        # In bytes, because RE2's own way back to characters takes as long as the search.
        encoded = text.encode("utf-8", "surrogatepass")
        bytes_read = end = 0
        for in_bytes in self._compiled.finditer(encoded):
            first, last = in_bytes.span(1)
            start = end + len(encoded[bytes_read:first].decode("utf-8", "surrogatepass"))
            detail = encoded[first:last].decode()
            bytes_read, end = last, start + len(detail)
            if self.applies(found := Match(text, start, end, detail)):
                yield found

    def hide(self, text: str) -> str:
        kept, position = [], 0
        for found in self.matches(text):
            kept.append(text[position : found.start])
            position = found.end
        return self.placeholder.join([*kept, text[position:]])


def before(found: Match, characters: int = 1) -> str:
    return found.text[max(0, found.start - characters) : found.start]


def after(found: Match, characters: int = 1) -> str:
    return found.text[found.end : found.end + characters]


def any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(with_traditional(pattern), re.IGNORECASE)


def with_traditional(pattern: str) -> str:
    """Patterns are written in Simplified Chinese. This lets each character match its Traditional forms."""

    def widen(found: re.Match[str]) -> str:
        others = "".join(_traditional_forms().get(character, "") for character in found[0])
        return f"(?:{found[0]}|[{others}])" if others else found[0]

    return re.sub(rf"\[[^\]]+\]|{HAN}", widen, pattern)


@cache
def _traditional_forms() -> dict[str, str]:
    forms: dict[str, str] = defaultdict(str)
    for traditional, simplified in to_simplified().items():
        forms[chr(simplified)] += chr(traditional)
    return forms
