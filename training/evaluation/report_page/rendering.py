"""Lays out the charts and fills the page's template. The result is one file, which loads nothing else."""

from base64 import b64encode
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from schemas.manifest import Metrics
from training.evaluation.evaluate import Evaluation, Overlap
from training.evaluation.metrics import Curve, calibration_bins, confusion, dispatch_curve
from training.evaluation.promise import promise_of
from training.evaluation.report_page import tables, wording
from training.wording import Language, load_templates

_FOLDER = Path(__file__).parent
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


def dispatch_chart(curve: Curve, metrics: Metrics, target: float) -> tuple[Frame, str]:
    """The frame, and the points of the curve in it."""
    # The first few messages swing the curve wildly, and must not set its scale.
    settled = curve.accuracy[curve.share >= 0.1]
    lowest = min(settled.min(initial=target), metrics.auto_accuracy or target)
    frame = Frame(next((floor for floor in _FLOORS if floor < lowest), 0.0))
    kept = np.linspace(0, len(curve.share) - 1, min(_CURVE_POINTS, len(curve.share))).astype(int)
    points = zip(curve.share[kept].tolist(), curve.accuracy[kept].tolist(), strict=True)
    return frame, " ".join(f"{frame.x(share)},{frame.y(right)}" for share, right in points)


def render(evaluation: Evaluation, overlap: Overlap, language: Language) -> str:
    templates = load_templates(_FOLDER, language)
    templates.filters["score"] = "{:.3f}".format
    script = (_FOLDER / "sorting.js").read_text(encoding="utf-8")
    decisions, truth, manifest = evaluation.decisions, evaluation.truth, evaluation.classifier.manifest_today
    pairs = confusion(decisions, truth)
    curve = dispatch_curve(decisions, truth, evaluation.register)
    promise = promise_of(evaluation)
    target = promise.target_accuracy
    return templates.get_template("page.html").render(
        figures=wording.FIGURES,
        review_reasons=wording.REVIEW_REASONS,
        unknown_tag=wording.UNKNOWN_TAG,
        unproven_tag=wording.UNPROVEN_TAG,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        file=evaluation.rows[0].table.location.path.name,
        manifest=manifest,
        target=target,
        promise=promise,
        verdict=wording.verdict(promise),
        verdict_tags=wording.VERDICT_TAGS,
        metrics=evaluation.metrics,
        cautions=wording.cautions(evaluation, overlap),
        dispatch=dispatch_chart(curve, evaluation.metrics, target),
        bins=calibration_bins(decisions, truth),
        full_frame=Frame(floor=0.0),
        departments=tables.departments(evaluation, pairs),
        matrix=tables.matrix(pairs),
        mistakes=tables.worst_mistakes(evaluation),
    )
