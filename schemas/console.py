"""The [console] section of paidan.toml."""

from pathlib import Path

from pydantic import PositiveFloat

from schemas.stream import Section


class Console(Section):
    folder: Path = Path("var/console")  # for the accounts and the record of actions
    session_hours: PositiveFloat = 12
    hold_seconds: PositiveFloat = 120
    rising_days: PositiveFloat = 7
