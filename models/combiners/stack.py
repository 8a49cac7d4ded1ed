"""The `stack` combiner: XGBoost on the members' logits (Hou and Wang, 2023, "Stacking ensemble").

The paper's trees start from nothing. These start from a pool of the members and learn what it gets
wrong, since trees need many rows to learn a plain sum of their inputs. Logits are given as
log-probabilities, which every member has and which differ from them by a constant in each row.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from models.combiners.pool import Pool, logarithms
from models.model import Probabilities, softmax


def tree_inputs(opinions: Sequence[Probabilities], start: Pool) -> tuple[NDArray[Any], NDArray[Any]]:
    """The features, and the scores that boosting starts from."""
    return np.hstack(list(logarithms(opinions))), logarithms([start(opinions)])[0]


class Stack(msgspec.Struct, frozen=True, dict=True, tag="stack", tag_field="kind"):
    start: Pool
    trees: str  # in XGBoost's JSON format
    calibration: Pool

    @cached_property
    def _booster(self) -> Any:
        from xgboost import Booster

        return Booster({"nthread": 1}, model_file=bytearray(self.trees.encode()))

    @property
    def facts(self) -> dict[str, object]:
        return self.start.facts | {"rounds": self._booster.num_boosted_rounds()}

    def __call__(self, opinions: Sequence[Probabilities]) -> Probabilities:
        features, start = tree_inputs(opinions, self.start)
        if not len(features):
            return start
        scores = self._booster.inplace_predict(features, predict_type="margin", base_margin=start)
        return self.calibration([softmax(scores)])
