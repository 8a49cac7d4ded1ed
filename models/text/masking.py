"""Hides phone, identity and card numbers and e-mail addresses, from models and from storage alike."""

import re
from hashlib import blake2b

from schemas.message import Message

NUMBER, EMAIL = "[number]", "[email]"

# Seven digits or more, as people type them: full-width, spaced, hyphenated, an identity number's X.
_DIGITS = re.compile(r"\d(?:[-－—–.()（） \u3000\xa0]{0,2}\d){6,}[XxＸｘ]?")
_DAY = r"(?:19|20)\d\d[-.－](?:0?[1-9]|1[0-2])(?:[-.－][0-3]?\d)?"
_HARMLESS = re.compile(
    rf"(?:(?:{_DAY}|(?:19|20)\d\d)(?:[-－—– ]{{1,2}}|$))+(?:[0-2]?\d)?|\d{{1,7}}\.\d{{1,2}}"
)
_AMOUNT = re.compile(r"\d{7,9}(?:\.\d\d?)?[元万亿块人吨亩米平]")
_MEASURE = re.compile(r"\d{1,6}(?:\.\d+)?")  # a field's value such as 0.3333333
_LATIN = "A-Za-z0-9Ａ-Ｚａ-ｚ０-９"
_ADDRESS = re.compile(rf"[{_LATIN}._%+-]{{1,64}} ?[@＠] ?[{_LATIN}-]+(?:[.．。][{_LATIN}-]+)+")


def _hide_number(found: re.Match[str]) -> str:
    kept = _HARMLESS.fullmatch(found[0]) or _AMOUNT.match(found.string, found.start())  # dates and sums
    return found[0] if kept else NUMBER


def mask(text: str) -> str:
    if "@" in text or "＠" in text:
        text = _ADDRESS.sub(EMAIL, text)
    return _DIGITS.sub(_hide_number, text)


def masked(message: Message) -> Message:
    extra_fields = message.extra_fields and tuple(
        (name, value if _MEASURE.fullmatch(value) else mask(value)) for name, value in message.extra_fields
    )
    return Message(mask(message.text), mask(message.title), extra_fields)


def masked_id(id: str) -> str:
    """Some portals use a phone or identity number as the id. A hash still tells messages apart."""
    return id if mask(id) == id else f"#{blake2b(id.encode(), digest_size=10).hexdigest()}"
