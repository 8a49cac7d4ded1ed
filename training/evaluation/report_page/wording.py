"""The report's words, in each language."""

import tomllib
from pathlib import Path
from typing import Literal

from training.evaluation.evaluate import Evaluation, Overlap
from training.evaluation.figures import percent

Language = Literal["en", "zh"]
_NAMED_LABELS = 8


def wording(language: Language) -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name(f"{language}.toml").read_text(encoding="utf-8"))


def cautions(evaluation: Evaluation, overlap: Overlap, language: Language) -> list[str]:
    """Why the figures may mislead."""
    words, found = wording(language), []
    if overlap.rows:
        found.append(words["seen"].format(seen=overlap.rows, rows=len(evaluation.rows)))
        if overlap.accuracy_elsewhere is not None:
            found[-1] += words["seen_elsewhere"].format(accuracy=percent(overlap.accuracy_elsewhere))
    if unknown := evaluation.unknown_labels():
        names = [label for label, _ in unknown.most_common(_NAMED_LABELS)] + ["…"] * (
            len(unknown) > _NAMED_LABELS
        )
        found.append(words["unknown"].format(rows=unknown.total(), labels=words["comma"].join(names)))
    return found
