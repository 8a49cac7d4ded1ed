"""Reads parts of JSON without rewriting it, so that what is passed on stays as it was written."""

import re
from collections.abc import Mapping
from itertools import accumulate
from typing import TypeVar

import msgspec

T = TypeVar("T")

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_BRACKET = re.compile(rb"[][{}]")
# Whole pairs and other escapes are matched too, so that only a true half reaches the group.
_ESCAPE = re.compile(rb"\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})|\\.", re.IGNORECASE)
_NEXT_STEP = re.compile(r"[.\[]")
_TEXT = msgspec.json.Decoder(str)
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])


def without_half_emoji(raw: bytes) -> bytes:
    """A lone surrogate escape, which msgspec refuses, becomes U+FFFD. No byte changes its place."""
    if b"\\ud" not in raw and b"\\uD" not in raw:
        return raw
    return _ESCAPE.sub(lambda match: rb"\ufffd" if match[1] else match[0], raw)


def decode_json(raw: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    try:
        return decoder.decode(raw)
    except msgspec.DecodeError:
        return decoder.decode(without_half_emoji(raw))


def depth(raw: bytes) -> int:
    brackets = _BRACKET.findall(_STRING.sub(b"", raw))
    return max(accumulate(1 if bracket in b"[{" else -1 for bracket in brackets), default=0)


def top_level(raw: bytes) -> dict[str, msgspec.Raw]:
    return decode_json(raw, _OBJECT)


def children(raw: bytes) -> dict[str, msgspec.Raw]:
    """An object's values by name, or an array's as [0], [1] and so on. Anything else has none."""
    if raw.startswith(b"["):
        return {f"[{index}]": item for index, item in enumerate(decode_json(raw, _ARRAY))}
    return top_level(raw) if raw.startswith(b"{") else {}


def field_json(fields: Mapping[str, msgspec.Raw], name: str) -> bytes:
    """The field of that very name, or else the one at that path, such as data.items[0].text. Or nothing."""
    if name in fields:
        return bytes(fields[name])
    for step in _NEXT_STEP.finditer(name):
        outer, inner = name[: step.start()], name[step.start() :].removeprefix(".")
        if outer in fields and (found := field_json(children(bytes(fields[outer])), inner)):
            return found
    return b""


def text_of(token: bytes) -> str:
    """A string's text, or any other value as it is written, so that 430102 and "430102" are alike."""
    return decode_json(token, _TEXT) if token.startswith(b'"') else token.decode()


def field_text(fields: Mapping[str, msgspec.Raw], name: str) -> str:
    return text_of(field_json(fields, name)).strip()
