"""What the rules of masking are written with.

RE2 runs their patterns, in a time that grows only with the text's length. It cannot look ahead or behind,
so a rule's function does that.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import re2

from models.text.simplified import to_simplified

HAN = "[㐀-鿿]"
DIGIT = "[0-9０-９]"
LETTER = "[a-zａ-ｚ]"
LETTER_OR_DIGIT = "[a-z0-9ａ-ｚ０-９]"
SPACE = "[ \t\r\n\xa0\u3000]"
COLON = "[:：∶]"

IGNORING_CASE = re2.Options()
IGNORING_CASE.case_sensitive = False
IGNORING_CASE.max_mem = 2**25  # RE2 builds its automaton as it goes, and starts again whenever this is full

Match = re.Match[str]  # RE2's have the same methods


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
        return filter(self.applies, self._compiled.finditer(text))

    def hide(self, text: str) -> str:
        kept, position = [], 0
        for found in self.matches(text):
            kept.append(text[position : found.start(1)])
            position = found.end(1)
        return self.placeholder.join([*kept, text[position:]])


def before(found: Match, characters: int = 1) -> str:
    return found.string[max(0, found.start(1) - characters) : found.start(1)]


def after(found: Match, characters: int = 1) -> str:
    return found.string[found.end(1) : found.end(1) + characters]


def any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(with_traditional(pattern), re.IGNORECASE)


def with_traditional(pattern: str) -> str:
    """Patterns are written in Simplified Chinese. This lets each character match its Traditional forms."""

    def widen(found: Match) -> str:
        others = "".join(_traditional_forms().get(character, "") for character in found[0])
        return f"(?:{found[0]}|[{others}])" if others else found[0]

    return re.sub(rf"\[[^\]]+\]|{HAN}", widen, pattern)


@cache
def _traditional_forms() -> dict[str, str]:
    forms: dict[str, str] = defaultdict(str)
    for traditional, simplified in to_simplified().items():
        forms[chr(simplified)] += chr(traditional)
    return forms
