"""Labels that may name no department."""

import re

from schemas.manifest import Manifest
from training.reading.column_names import spelling

# What people type when they have no answer, as `spelling` writes it.
_FILLER = re.compile("暂?无|空|未知|不详|待定|未分类|测试|n/?a|none|unknown|tbd|test")
_THE_REST = ("其他", "其它", "other")  # which some offices do answer for


def likely_junk(manifest: Manifest) -> dict[str, int]:
    """With the rows of each, fewest first."""
    rows = sorted(manifest.label_rows.items(), key=lambda item: item[1])
    return {
        label: count
        for label, count in rows
        if label in manifest.unproven_labels or is_filler(label) or spelling(label) in _THE_REST
    }


def is_filler(label: str) -> bool:
    return bool(_FILLER.fullmatch(spelling(label))) or not any(map(str.isalnum, label))
