"""Cleans a message and hides its personal details, for models and for storage alike.

Most messages need neither. One pass over a message tells which rules may apply, and only those are run.
"""

import re
from collections.abc import Sequence
from functools import cached_property

import re2

from models.text.cleaning import UNCLEAN, clean
from models.text.masking.belongings import ACCOUNT, BELONGING_RULES, FLAT, PLATE
from models.text.masking.name_spans import NAME, hide_name
from models.text.masking.names import NAME_RULES, names_in
from models.text.masking.numbers import EMAIL, NUMBER, NUMBER_RULES, without_last_number
from models.text.masking.rule import IGNORING_CASE, Rule, with_traditional
from models.text.normalising import MAX_CHARACTERS
from schemas.message import Message

PLACEHOLDERS = (NUMBER, EMAIL, NAME, FLAT, PLATE, ACCOUNT)
CUT = "[…]"

_MEASURE = re.compile(r"\d{1,6}(?:\.\d+)?")  # a field's value such as 0.3333333


class Masker:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules, self._unclean = rules, len(rules)  # the last hint is that of cleaning

    def __call__(self, message: Message) -> Message:
        """CUT stands for what is past MAX_CHARACTERS: no model reads it, and the work must be bounded."""
        hints = self._hints_in(message)
        is_long = len(message.title) + len(message.text) > MAX_CHARACTERS
        if not (hints or is_long or message.extra_fields):
            return message
        if self._unclean in hints:
            message = _cleaned(message)
        if self._unclean in hints or is_long:
            message = Message(_cut(message.text), _cut(message.title), message.extra_fields)
            hints = self._hints_in(message)
        rules = [self._rules[hint] for hint in sorted(hints) if hint != self._unclean]
        # As one text, so that each rule runs once. Cleaning has left no other NUL.
        title, text = _hide(f"{message.title}\0{message.text}", rules).split("\0")
        extra_fields = tuple((name, _mask_field(value)) for name, value in message.extra_fields)
        return Message(text, title, extra_fields)

    def needs_cleaning(self, message: Message) -> bool:
        return self._unclean in self._hints_in(message)

    def _hints_in(self, message: Message) -> list[int]:
        return self._hints.Match(f"{message.title}\n{message.text}".encode("utf-8", "surrogatepass")) or []

    @cached_property
    def _hints(self) -> re2.Set:
        hints = re2.Set.SearchSet(IGNORING_CASE)
        for pattern in [*(rule.hint or rule.pattern for rule in self._rules), UNCLEAN]:
            hints.Add(with_traditional(pattern))
        hints.Compile()
        return hints


masked = Masker([*NUMBER_RULES, *BELONGING_RULES, *NAME_RULES])
# For deciding, which stores nothing. Finding names would double its cost, and no model needs them gone.
masked_except_names = Masker([*NUMBER_RULES, *BELONGING_RULES])


def cleaned(message: Message) -> Message:
    """With its personal details still in it."""
    return _cleaned(message) if masked_except_names.needs_cleaning(message) else message


def _cleaned(message: Message) -> Message:
    return Message(clean(message.text), clean(message.title), message.extra_fields)


def _mask_field(value: str) -> str:
    return value if _MEASURE.fullmatch(value) else mask(value)


def mask(text: str) -> str:
    return masked(Message(text)).text


def mask_numbers(text: str) -> str:
    """For a label, or the name of a member of staff, which must stay readable."""
    text = _cut(text)
    for rule in NUMBER_RULES:
        text = rule.hide(text)
    return text


def _cut(text: str) -> str:
    return without_last_number(text[:MAX_CHARACTERS]) + CUT if len(text) > MAX_CHARACTERS else text


def _hide(text: str, rules: list[Rule]) -> str:
    names: set[str] = set()
    for rule in rules:
        if rule in NAME_RULES:
            names |= names_in(text, rule)
        else:
            text = rule.hide(text)
    # A name that one cue gives away is hidden wherever else it stands.
    for name in sorted(names, key=lambda name: (-len(name), name)):
        text = hide_name(text, name)
    return text
