"""The console's words, in English and Chinese, and how it writes numbers and times."""

import re
import time
import tomllib
from datetime import datetime
from pathlib import Path

from worker.state.redis import DAY, HOUR

LANGUAGES = ("en", "zh")

WORDS = tomllib.loads(Path(__file__).with_name("wording.toml").read_text(encoding="utf-8"))
_SENTENCES = [
    (re.compile("(.+?)".join(map(re.escape, english.split("{}"))), re.DOTALL), chinese)
    for english, chinese in WORDS.pop("sentences").items()
]


class Wording:
    def __init__(self, language: str) -> None:
        self.language = language

    def __call__(self, key: str, *values: object) -> str:
        section, name = key.split(".", 1)
        written = (f"{value:,}" if isinstance(value, int) else value for value in values)
        return WORDS[section][name][LANGUAGES.index(self.language)].format(*written)

    def sentence(self, english: str) -> str:
        """The gate's reasons and the errors are stored and raised in English. One not listed stays so."""
        for pattern, chinese in _SENTENCES if self.language == "zh" else ():
            if found := pattern.fullmatch(english):
                return chinese.format(*map(self.sentence, found.groups()))
        return english

    def duration(self, seconds: float) -> str:
        for unit, length, least in (("days", DAY, 2), ("hours", HOUR, 2), ("minutes", 60, 1)):
            if seconds >= least * length:
                return self(f"time.{unit}", int(seconds // length))
        return self("time.seconds", max(0, int(seconds)))

    def since(self, moment: float) -> str:
        return self.duration(time.time() - moment)


def clock(moment: float | str, pattern: str = "%Y-%m-%d %H:%M") -> str:
    """In the sidecar's time zone."""
    parsed = datetime.fromisoformat(moment) if isinstance(moment, str) else datetime.fromtimestamp(moment)
    return parsed.astimezone().strftime(pattern)
