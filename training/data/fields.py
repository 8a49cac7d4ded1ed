"""Checks the fields that an operator names as evidence, such as the district that a citizen chose."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence

from schemas.errors import PaidanError
from training.data.shares import TrainingData

log = logging.getLogger(__name__)

_GIVES_AWAY = 0.9  # the share of the mistakes of guessing the commonest label that the field alone avoids
_LEAST_ROWS = 20


def check_fields(names: Sequence[str], data: TrainingData) -> None:
    for name in names:
        filled = [(value, row.label) for row in data.labelled if (value := row.message.field(name))]
        if not filled and not any(message.field(name) for message in data.unlabelled):
            raise PaidanError(f'No row has a value under "{name}". Give --field its exact heading.')
        if gives_the_answer_away(filled):
            log.warning(
                'The field "%s" nearly always gives the label away. If it is filled in only after a message '
                "is routed, new messages will lack it and the figures below are too good: leave it out.",
                name,
            )


def gives_the_answer_away(rows: Sequence[tuple[str, str]]) -> bool:
    """For pairs of a value and a label. A value that is seen once, such as an id, shows nothing."""
    labels_by_value: dict[str, Counter[str]] = defaultdict(Counter)
    for value, label in rows:
        labels_by_value[value][label] += 1
    repeated = [labels for labels in labels_by_value.values() if labels.total() > 1]
    overall = sum(repeated, Counter[str]())
    if overall.total() < max(_LEAST_ROWS, len(rows) / 2):
        return False
    wrong_by_value = sum(labels.total() - max(labels.values()) for labels in repeated)
    wrong_without = overall.total() - max(overall.values())
    return wrong_by_value <= (1 - _GIVES_AWAY) * wrong_without
