"""What a register says about a unit, as text that a model can learn from."""

import re

from schemas.register import Department

_BETWEEN_DUTIES = re.compile(r"[；;：:、，,。\n]|\.\s")


def phrases(unit: Department) -> list[str]:
    """Its name, its places and each duty apart, since a message is about one duty and not the whole list."""
    duties = [part.strip() for part in _BETWEEN_DUTIES.split(unit.duties) if any(map(str.isalpha, part))]
    return list(dict.fromkeys([unit.name, *unit.places, *duties]))
