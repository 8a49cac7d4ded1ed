"""Labels that may name no department."""

import re

from schemas.manifest import Manifest
from training.reading.column_names import spelling

# What people type when they have no answer, as `spelling` writes it.
_FILLER = re.compile("暂?无|空|未知|不详|待定|未分类|其[他它]|测试|n/?a|none|unknown|other|tbd|test")


def likely_junk(manifest: Manifest) -> dict[str, int]:
    """With the rows of each, fewest first."""
    rows = sorted(manifest.label_rows.items(), key=lambda item: item[1])
    return {label: count for label, count in rows if label in manifest.unproven_labels or _is_filler(label)}


def _is_filler(label: str) -> bool:
    return bool(_FILLER.fullmatch(spelling(label))) or not any(map(str.isalnum, label))
