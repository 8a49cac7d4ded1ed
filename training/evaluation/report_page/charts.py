"""Where the marks of the report's two charts go."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from schemas.manifest import Metrics
from training.evaluation.metrics import Bin, Curve, wilson

_CURVE_POINTS = 300
_FLOORS = (0.95, 0.9, 0.8, 0.75, 0.5, 0.0)  # each leaves five round steps up to 100%


@dataclass(frozen=True)
class Frame:
    """Shares from 0 to 1 across, and from the floor to 1 upwards."""

    floor: float
    left = 62
    right = 520
    top = 14
    bottom = 290

    def x(self, share: float) -> float:
        return round(self.left + share * (self.right - self.left), 1)

    def y(self, share: float) -> float:
        height = max(0, share - self.floor) / (1 - self.floor)
        return round(self.bottom - height * (self.bottom - self.top), 1)

    def ticks(self) -> list[float]:
        return np.linspace(self.floor, 1, 6).tolist()


class DispatchChart(NamedTuple):
    frame: Frame
    points: str


class Dot(NamedTuple):
    rows: int
    confidence: float
    accuracy: float
    interval: tuple[float, float]


class CalibrationChart(NamedTuple):
    frame: Frame
    dots: list[Dot]


def dispatch_chart(curve: Curve, metrics: Metrics, target: float) -> DispatchChart:
    # The first few messages swing the curve wildly, and must not set its scale.
    settled = curve.accuracy[curve.share >= 0.1]
    lowest = min(settled.min(initial=target), metrics.auto_accuracy or target)
    frame = Frame(next((floor for floor in _FLOORS if floor < lowest), 0.0))
    kept = np.linspace(0, len(curve.share) - 1, min(_CURVE_POINTS, len(curve.share))).astype(int)
    points = zip(curve.share[kept].tolist(), curve.accuracy[kept].tolist(), strict=True)
    return DispatchChart(frame, " ".join(f"{frame.x(share)},{frame.y(right)}" for share, right in points))


def calibration_chart(bins: Sequence[Bin]) -> CalibrationChart:
    dots = [
        Dot(each.rows, each.confidence, each.hits / each.rows, wilson(each.hits, each.rows)) for each in bins
    ]
    return CalibrationChart(Frame(0.0), dots)
