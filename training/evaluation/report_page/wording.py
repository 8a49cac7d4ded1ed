"""What both the report and the terminal say of an evaluation."""

from schemas.translatable import Translatable, translatable
from training.evaluation.evaluate import Evaluation, Overlap
from training.evaluation.promise import Promise

FIGURES = {
    "auto_share": translatable("auto_share", "Dispatched"),
    "auto_accuracy": translatable("auto_accuracy", "Right when dispatched"),
    "parent_share": translatable("parent_share", "Dispatched to a parent"),
    "parent_accuracy": translatable("parent_accuracy", "Right when sent to a parent"),
    "accuracy": translatable("accuracy", "Accuracy"),
    "top3_accuracy": translatable("top3_accuracy", "Top-3 accuracy"),
    "top3_top_level": translatable("top3_top_level", "Top-3, by top-level unit"),
    "macro_f1": translatable("macro_f1", "Macro-F1"),
}
REVIEW_REASONS = {
    "unsure": translatable("unsure", "The model is unsure"),
    "off_topic": translatable("off_topic", "It is on no department's subject"),
    "little_evidence": translatable("little_evidence", "Its department has too little evidence"),
    "under_target": translatable("under_target", "Dispatches to its department missed the target"),
    "manual_unit": translatable("manual_unit", "Only a person sends to its department"),
}
VERDICT_TAGS = {
    "within_chance": translatable("within_chance", "under, within chance"),
    "missed": translatable("missed", "clearly under the target"),
}
UNKNOWN_TAG = translatable("unknown", "unknown to the model")
UNPROVEN_TAG = translatable("unproven", "never dispatched to")
_NAMED_LABELS = 8


def verdict(promise: Promise) -> Translatable:
    target = promise.target_accuracy
    return {
        "met": translatable("target_met", "The target of {target:.1%} is met.", target=target),
        "within_chance": translatable(
            "target_within_chance",
            "The target of {target:.1%} is missed, by no more than chance could explain. "
            "More rows would settle it.",
            target=target,
        ),
        "missed": translatable(
            "target_missed",
            "The target of {target:.1%} is clearly missed. Train again, with rows like these.",
            target=target,
        ),
        "nothing_dispatched": translatable(
            "target_untested",
            "Nothing is dispatched, so the target of {target:.1%} is not tested.",
            target=target,
        ),
    }[promise.verdict]


def cautions(evaluation: Evaluation, overlap: Overlap) -> list[Translatable]:
    """Why the figures may mislead."""
    found = []
    if overlap.rows:
        seen = translatable(
            "seen",
            "{seen:,} of these {rows:,} rows were among this version's training rows, so the figures "
            "are too good.",
            seen=overlap.rows,
            rows=len(evaluation.rows),
        )
        if (accuracy := overlap.accuracy_elsewhere) is not None:
            seen = translatable(
                "seen_in_part",
                "{seen} On the other rows, accuracy is {accuracy:.1%}.",
                seen=seen,
                accuracy=accuracy,
            )
        found.append(seen)
    if unknown := evaluation.unknown_labels():
        names = [label for label, _ in unknown.most_common(_NAMED_LABELS)]
        if len(unknown) > _NAMED_LABELS:
            names.append("…")
        note = translatable(
            "unknown",
            "{rows:,} row(s) have a label that the model does not know, and count as mistakes: {labels}.",
            rows=unknown.total(),
            labels=tuple(names),
        )
        found.append(note)
    if evaluation.manual_rows:
        note = translatable(
            "manual_rows",
            "{rows:,} row(s) are left out, because the register marks their units as manual.",
            rows=evaluation.manual_rows,
        )
        found.append(note)
    return found
