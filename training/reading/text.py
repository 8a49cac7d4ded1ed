"""A file's bytes as text."""

import io
import logging
import math
import re
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from schemas.errors import PaidanError

HEAD_BYTES = 2**18
ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp950", "cp1252"]
ENCODING_ADVICE = "Name the file's encoding with --encoding, or mend the row."
_WITHIN_CHARACTERS = bytes(range(0x30, 0x100))
_UNDECODED = re.compile("[\udc80-\udcff]")

log = logging.getLogger(__name__)


def has_undecoded_bytes(text: str) -> bool:
    """A byte that is not text stays in its row as a lone surrogate, so that only that row is lost."""
    return _UNDECODED.search(text) is not None


class TextFile:
    def __init__(self, path: Path, file: io.BufferedReader, encoding: str | None) -> None:
        head = file.peek()
        # Cut at a space or a mark, and at an even length, so that no character is cut in two.
        whole = len(head) < HEAD_BYTES and file.seekable()
        cut = len(head.rstrip(_WITHIN_CHARACTERS))
        sample = head if whole else head[: cut - cut % 2]
        # Citizens' text can be as untidy as mojibake, so any encoding that decodes it is in, and UTF-8 wins.
        fitting = from_bytes(sample, cp_isolation=ENCODINGS, threshold=math.inf)
        guess = max(fitting, key=lambda match: "utf_8" in match.could_be_from_charset, default=None)
        self.path, self.encoding = path, encoding or (guess.encoding if guess else "utf_8")
        try:
            self._file = io.TextIOWrapper(file, self.encoding, "surrogateescape", newline="")
        except LookupError:
            raise PaidanError(f"{encoding!r} is no encoding. Try utf-8, gb18030, big5 or utf-16.") from None
        self.head = head.decode(self.encoding, "replace").removeprefix("\ufeff")
        self.start = "".join(self.head.lstrip()[:200].split())
        if not encoding and self.encoding != "utf_8":
            log.info("%s: read as %s.", path, self.encoding)

    def lines(self, longest: int) -> Iterator[str]:
        """With their ends. A longer one is cut, and its rest is never held."""
        try:
            while line := self._file.readline(longest):
                yield line.removeprefix("\ufeff") or "\n"
                while len(line) == longest and not line.endswith(("\n", "\r")):
                    line = self._file.readline(longest)
        except UnicodeError:
            raise self._not_text() from None

    def pieces(self) -> Iterator[str]:
        try:
            while piece := self._file.read(HEAD_BYTES):
                yield piece
        except UnicodeError:
            raise self._not_text() from None

    def _not_text(self) -> PaidanError:
        return PaidanError(f"{self.path} is not {self.encoding} text. Name its encoding with --encoding.")
