"""What `train` says of a new version: its figures, and what it will send to review."""

from collections.abc import Collection

from schemas.manifest import Manifest, ThresholdEvidence
from training.calibration.thresholds import LEAST_EVIDENCE
from training.reading.row import excerpt
from worker.cli.printing import headline
from worker.cli.terminal import printable

_ADVICE = {
    "tiny_labels": "{tiny:,} of the {labels:,} labels have fewer than {least} different messages, and hold "
    "{tiny_rows:,} of the {rows:,} rows. {merging}",
    "latest_rows": "The rows as a whole would meet it, but the latest leave no room for further change. "
    "Look for departments whose name or duties have changed, and add recent rows.",
    "few_rows": "These rows are too few to show it. Label more messages, and train again.",
    "mistakes": "Even the surest answers are wrong too often. `paidan check` finds labels that overlap and "
    "rows that may be mislabelled.",
}
_WITHOUT_REGISTER = (
    "Merge spellings and name parents in a register (`paidan departments draft` proposes one), "
    "and train with --departments."
)
_WITH_REGISTER = "Label more messages, or make small units aliases of their parents in the register."


def print_trained(manifest: Manifest) -> None:
    print(f"Trained version {manifest.version} ({manifest.recipe_name}, {len(manifest.labels)} labels).")
    for share, metrics in manifest.metrics.items():
        print(f"  {share.capitalize()}, {headline(metrics)}")
    if not any(manifest.label_rows.values()):
        print(
            "With no labelled rows, every message will go to review, with candidates from the register. "
            "Dispatch starts once retraining has enough reviews and audits to prove the target."
        )
    elif evidence := manifest.threshold_evidence:
        lines = _obstacle(manifest, evidence) if evidence.obstacle else _held_back(manifest, evidence)
        for line in lines:
            print(printable(line))


def _obstacle(manifest: Manifest, evidence: ThresholdEvidence) -> list[str]:
    target, tiny = manifest.recipe["target_accuracy"], _tiny_labels(manifest)
    advice = _ADVICE[str(evidence.obstacle)].format(
        tiny=len(tiny),
        labels=len(manifest.labels),
        least=LEAST_EVIDENCE,
        merging=_WITH_REGISTER if manifest.register else _WITHOUT_REGISTER,
        tiny_rows=sum(manifest.label_rows[label] for label in tiny),
        rows=sum(manifest.label_rows.values()),
    )
    shares = [
        f"{share:.1%} at {other}"
        for other, share in reversed(evidence.share_by_target.items())
        if share and float(other) < target
    ]
    return [
        f"Every message will go to review: no confidence is shown to reach {target:.1%} accuracy "
        f"on {_rows(evidence)}.",
        f"  {advice}",
        f"  A lower --target-accuracy would dispatch {', '.join(shares)}."
        if shares
        else "  A lower --target-accuracy would not help.",
    ]


def _held_back(manifest: Manifest, evidence: ThresholdEvidence) -> list[str]:
    lines = []
    if evidence.since:
        lines.append(f"The rows have dates, so thresholds allow for change and are set on {_rows(evidence)}.")
    if tiny := _tiny_labels(manifest):
        to_parent = any(map(manifest.register.parent, tiny))
        where = "go to a parent or to review" if to_parent else "always go to review"
        lines.append(f"{len(tiny):,} label(s) have too little evidence, and {where}: {_names(tiny)}")
    if missed := manifest.stricter_thresholds:
        lines.append(
            f"{len(missed):,} department(s) were clearly under the target, "
            f"so some or all of their messages go to review: {_names(missed)}"
        )
    return lines


def _rows(evidence: ThresholdEvidence) -> str:
    if evidence.rows == evidence.held_out:
        return f"{evidence.rows:,} held-out rows"
    return f"the latest {evidence.rows:,} of {evidence.held_out:,} held-out rows, from {evidence.since}"


def _tiny_labels(manifest: Manifest) -> list[str]:
    return [unit for unit in manifest.unproven_labels if unit in manifest.label_rows]


def _names(units: Collection[str]) -> str:
    return excerpt(", ".join(units), 300)
