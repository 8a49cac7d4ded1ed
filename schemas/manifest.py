"""What a model version says about itself."""

from typing import Any, Literal

import msgspec

from schemas.stored import Stored

ShareName = Literal["fitting", "calibration", "gate"]
Interval = tuple[float, float]


class LabelMetrics(msgspec.Struct, frozen=True):
    rows: int
    precision: float
    recall: float
    f1: float
    specificity: float | None = None  # None when no row has another label


class Metrics(msgspec.Struct, frozen=True):
    rows: int
    accuracy: float
    macro_f1: float
    auto_share: float
    auto_accuracy: float | None  # None when nothing is dispatched
    escalated_share: float
    calibration_error: float
    labels: dict[str, LabelMetrics]
    top3_accuracy: float | None = None
    intervals: dict[str, Interval] = {}  # 95%, by the figure's name
    hindsight_share: dict[
        str, float
    ] = {}  # by accuracy: the most that any threshold dispatches of these rows
    review_reasons: dict[str, int] = {}


class Manifest(Stored, frozen=True, kw_only=True):
    FORMAT = 1
    version: str
    created: str
    labels: tuple[str, ...]
    review_below: float | None  # None sends everything to review
    label_rows: dict[str, int] = msgspec.field(default_factory=dict)  # labelled rows that it learnt from
    unproven_labels: tuple[str, ...] = ()  # too little evidence to dispatch to, so they go to review
    recipe_name: str
    recipe: dict[str, Any]  # a record only: loading never depends on today's recipe settings
    data_fingerprint: str
    rows: dict[str, int]  # by share: fitting, calibration, gate
    metrics: dict[str, Metrics]  # by share
    members: dict[str, dict[str, Any]]  # by folder: what training chose and measured
    checksums: dict[str, str]
