"""Opens a member's folder as whichever kind of model it holds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import msgspec

from models.combiners import Pool
from models.combiners.pool import WithPrior
from models.model import Model, Prediction
from models.runtimes import Hardware
from models.store.files import read_arrays, read_json
from models.text.scope import SCOPE_FILE, Scope, count_messages
from schemas.message import Message

# Names, so that a kind's libraries are imported only when a version uses it.
KINDS = {
    "linear": "models.members.linear:Linear",
    "bert": "models.members.bert:Bert",
    "ptr4bert": "models.members.ptr4bert:Ptr4Bert",
    "network": "models.members.network:NetworkMember",
    "stacktext": "models.members.stacktext:StackText",
    "ensemble": "models.members.ensemble:Ensemble",
}


class MemberCard(msgspec.Struct, frozen=True):
    kind: str
    calibration: Pool | WithPrior | None = None

    def calibrate(self, prediction: Prediction) -> Prediction:
        if self.calibration is None:
            return prediction
        return replace(prediction, probabilities=self.calibration([prediction.probabilities]))


class Calibrated:
    def __init__(self, model: Model, card: MemberCard, scope: Scope | None = None) -> None:
        self.model, self.card, self.scope, self.runtime = model, card, scope, model.runtime

    @property
    def first_tier(self) -> Model:
        """Not stored: a model that held itself would outlive a swap, since the worker freezes the GC."""
        return getattr(self.model, "first_tier", self)

    def predict(self, messages: Sequence[Message]) -> Prediction:
        prediction = self.card.calibrate(self.model.predict(messages))
        if self.scope is None:
            return prediction
        return replace(prediction, off_topic=self.scope.excludes(count_messages(messages)))

    def warm(self) -> None:
        self.model.warm()


def load_model(folder: Path, hardware: Hardware) -> Calibrated:
    card = read_json(folder / "member.json", MemberCard)
    scope = Scope(**read_arrays(folder / SCOPE_FILE)) if (folder / SCOPE_FILE).exists() else None
    return Calibrated(resolve_name(KINDS[card.kind]).load(folder, hardware), card, scope)
