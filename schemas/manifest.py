"""What a model version says about itself."""

from typing import Any, Literal

import msgspec

from schemas.message import DATE
from schemas.register import NO_REGISTER, Register
from schemas.stored import Stored

ShareName = Literal["fitting", "calibration", "gate"]
Interval = tuple[float, float]
Obstacle = Literal["tiny_labels", "latest_rows", "few_rows", "mistakes"]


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
    hindsight_share: dict[str, float] = {}  # by accuracy: the most that any threshold would dispatch
    review_reasons: dict[str, int] = {}
    # Only where the register has parents.
    parent_share: float | None = None  # of all messages; it is part of `auto_share`
    parent_accuracy: float | None = None
    top3_top_level: float | None = None  # one of three candidates is under the right top-level unit


class ThresholdEvidence(msgspec.Struct, frozen=True):
    held_out: int
    rows: int  # of those, the ones that thresholds were set on: the latest, where they have dates
    since: str | None  # the first of their dates
    share_by_target: dict[str, float]  # what would be dispatched at each target accuracy
    obstacle: Obstacle | None  # why no threshold meets this version's


class Manifest(Stored, frozen=True, kw_only=True):
    FORMAT = 2  # a version of format 1 opens as it is
    version: str
    created: str
    labels: tuple[str, ...]
    review_below: float | None  # None sends everything to review
    label_rows: dict[str, int] = msgspec.field(default_factory=dict)  # labelled rows that it learnt from
    unproven_labels: tuple[str, ...] = ()  # too little evidence to dispatch to, so they go to review
    stricter_thresholds: dict[str, float | None] = msgspec.field(default_factory=dict)  # None: never
    threshold_evidence: ThresholdEvidence | None = None
    register: Register = NO_REGISTER  # as it was at training
    register_given: float = 0  # when, unless it was only taken over from the model folder
    recipe_name: str
    recipe: dict[str, Any]  # a record only: loading never depends on today's recipe settings
    extra_fields: tuple[str, ...] = ()  # what it reads of a message, besides the title and the text
    data_fingerprint: str
    rows: dict[str, int]  # by share: fitting, calibration, gate
    metrics: dict[str, Metrics]  # by share
    members: dict[str, dict[str, Any]]  # by folder: what training chose and measured
    checksums: dict[str, str]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.extra_fields:  # format 1 did not list them
            msgspec.structs.force_setattr(self, "extra_fields", tuple(sorted(_fields_named_in(self.recipe))))

    @property
    def required_fields(self) -> set[str]:
        """It cannot decide on a message that lacks one of these."""
        return _fields_named_in(self.recipe) - {DATE}


def _fields_named_in(settings: dict[str, Any]) -> set[str]:
    """In a stored recipe, or in one of its members."""
    names = {*settings.get("supplied", ()), *([DATE] if settings.get("hold_out") == "date" else [])}
    members = [settings["model"]] if "model" in settings else settings.get("members", [])
    return names.union(*map(_fields_named_in, members))
