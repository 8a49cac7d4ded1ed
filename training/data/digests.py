"""Follows a row's digest through changes to masking, so that the row keeps its share.

A version's split.json never changes, and names each row by a digest of its words as they were then masked.
So the model folder lists which digest became which.
"""

import re
from collections.abc import Iterable

from models.store.files import write_json
from models.store.folder import ModelFolder
from models.text.normalising import MAX_CHARACTERS
from schemas.manifest import ShareName
from schemas.message import Message
from schemas.stored import DigestChanges, decode_stored
from training.data.duplicates import digest
from training.data.split import SHARES

# Format 1's masking, which must never change.
_DIGITS = re.compile(r"\d(?:[-－—–.()（） \u3000\xa0]{0,2}\d){6,}[XxＸｘ]?")
_DAY = r"(?:19|20)\d\d[-.－](?:0?[1-9]|1[0-2])(?:[-.－][0-3]?\d)?"
_DATES_OR_DECIMAL = re.compile(
    rf"(?:(?:{_DAY}|(?:19|20)\d\d)(?:[-－—– ]{{1,2}}|$))+(?:[0-2]?\d)?|\d{{1,7}}\.\d{{1,2}}"
)
_AMOUNT = re.compile(r"\d{7,9}(?:\.\d\d?)?[元万亿块人吨亩米平]")
_LATIN = "A-Za-z0-9Ａ-Ｚａ-ｚ０-９"
_EMAIL = re.compile(rf"[{_LATIN}._%+-]{{1,64}} ?[@＠] ?[{_LATIN}-]+(?:[.．。][{_LATIN}-]+)+")


def as_format_1_stored(original: Message) -> Message:
    """For a file that is read again. Masking it twice need not give the words that masking it once does."""

    def hide_number(found: re.Match[str]) -> str:
        kept = _DATES_OR_DECIMAL.fullmatch(found[0]) or _AMOUNT.match(found.string, found.start())
        return found[0] if kept else "[number]"

    def mask(text: str) -> str:
        text = text[: 2 * MAX_CHARACTERS]  # a digest reads only the first half of this
        return _DIGITS.sub(hide_number, _EMAIL.sub("[email]", text) if "@" in text or "＠" in text else text)

    return Message(mask(original.text), mask(original.title))


def shares_today(folder: ModelFolder, version: str) -> dict[str, ShareName]:
    """The version's shares, under later digests too."""
    shares = folder.shares(version)
    for old, new in _changes(folder):
        if old in shares:
            # Where two rows have become one, what was learnt from must not judge.
            shares[new] = min(shares[old], shares.get(new, "gate"), key=SHARES.index)
    return shares


def note_new_masking(folder: ModelFolder, pairs: Iterable[tuple[Message, Message]]) -> None:
    """Each pair is one message, as it was masked and as it is now. Call it under the folder's lock."""
    reworded = ((old, new) for old, new in pairs if (old.title, old.text) != (new.title, new.text))
    digests, noted = {(digest(old), digest(new)) for old, new in reworded}, _changes(folder)
    changed = {(old, new) for old, new in digests.difference(noted) if old != new}
    if not changed:
        return
    # Only digests that have a share: any other would say something of a detail, for nothing.
    known = {name for each in folder.versions() for name in shares_today(folder, each.version)}
    if needed := sorted(pair for pair in changed if pair[0] in known):
        write_json(folder.private("rows") / "digests.json", DigestChanges((*noted, *needed)), private=True)


def _changes(folder: ModelFolder) -> tuple[tuple[str, str], ...]:
    path = folder.path / "rows" / "digests.json"
    return decode_stored(path.read_bytes(), DigestChanges, path).changes if path.exists() else ()
