"""Finds which labels answer for each of a register's places, and how much naming one counts."""

from collections import defaultdict
from collections.abc import Sequence

from models.model import Probabilities
from models.text.normalising import normalise
from models.text.places import Places
from schemas.register import Register
from training.calibration.confidence import fit_pool
from training.data.split import Dataset


def fit_places(
    register: Register,
    labels: Sequence[str],
    fields: tuple[str, ...],
    held_out: Dataset,
    probabilities: Probabilities,
) -> Places | None:
    """`probabilities` are the model's own, for the held-out rows. None where no label has a place."""
    labels_of = defaultdict(set)
    for unit in register:
        if not unit.places:
            continue
        # A county's bureau shares the county's places, and the county has those of its towns.
        related = [
            position
            for position, label in enumerate(labels)
            if register.covers(unit.name, label) or register.covers(label, unit.name)
        ]
        for place in normalise(unit.places):
            labels_of[place].update(related)
    if not any(labels_of.values()):
        return None
    places = Places({place: sorted(related) for place, related in labels_of.items() if related}, fields)
    opinions = places.opinions(probabilities, held_out.messages)
    return Places(places.labels_of, fields, fit_pool(opinions, held_out.targets, total=len(opinions)))
