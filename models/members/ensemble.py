"""Members and a combiner. It is a cascade when the first member may settle messages alone."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from models.combiners import Combiner
from models.loading import load_model
from models.model import Model, Prediction
from models.runtimes import Hardware
from models.store.files import read_json
from schemas.message import Message


class EnsembleCard(msgspec.Struct, frozen=True):
    members: int
    combiner: Combiner
    settle_from: float | None = None  # the first member's confidence; None escalates everything

    def combine(self, first: Prediction, ask_others: Callable[[list[int]], list[Prediction]]) -> Prediction:
        settled = np.zeros(len(first.probabilities), bool)
        if self.settle_from is not None:
            # Off-topic text goes to a person anyway, and a flood of it must not hold up the rest.
            settled = (first.probabilities.max(axis=1) >= self.settle_from) | first.off_topic
        unsure = np.flatnonzero(~settled).tolist()
        if not unsure:
            return first
        others = ask_others(unsure)
        merged = Prediction(
            first.probabilities.copy(), list(first.decided_by), list(first.summaries), first.off_topic
        )
        opinions = [first.probabilities[unsure], *(other.probabilities for other in others)]
        merged.probabilities[unsure] = self.combiner(opinions)
        for position, row in enumerate(unsure):
            merged.decided_by[row] = "ensemble"
            for other in others:
                merged.summaries[row] = merged.summaries[row] or other.summaries[position]
        return merged


def member_folder(folder: Path, index: int) -> Path:
    return folder / f"member-{index}"


class Ensemble:
    def __init__(self, members: Sequence[Model], card: EnsembleCard) -> None:
        self.members, self.card = members, card
        self.first_tier = members[0]  # quick enough to be asked about every phrase of a message
        self.runtime = " + ".join(dict.fromkeys(member.runtime for member in members))

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> Self:
        card = read_json(folder / "ensemble.json", EnsembleCard)
        return cls([load_model(member_folder(folder, i), hardware) for i in range(card.members)], card)

    def predict(self, messages: Sequence[Message]) -> Prediction:
        first, *others = self.members

        def ask_others(rows: list[int]) -> list[Prediction]:
            return [member.predict([messages[row] for row in rows]) for member in others]

        return self.card.combine(first.predict(messages), ask_others)

    def warm(self) -> None:
        for member in self.members:
            member.warm()
