"""Looks for what would spoil training, in files of messages."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from models.text.masking import masked
from schemas.errors import PaidanError
from schemas.findings import FileSummary, Findings, Mislabel, SimilarLabels, UnreadableRow
from schemas.layout import AUTOMATIC, Layout
from schemas.register import NO_REGISTER, Register
from training.calibration.thresholds import proven_labels
from training.data.duplicates import near_duplicate_groups
from training.data.mislabels import LEAST_ACCURACY, agreement, likely_mislabels
from training.data.repeats import Repeats
from training.data.split import Dataset
from training.departments.grouping import history_of, similar_labels
from training.members.linear import predict_out_of_fold
from training.reading import BadRow, read_rows


def check(paths: Sequence[Path], layout: Layout = AUTOMATIC, register: Register = NO_REGISTER) -> Findings:
    bad: list[BadRow] = []
    files = [list(read_rows(path, bad.append, layout)) for path in paths]
    if not (rows := [row for file in files for row in file]):
        raise PaidanError(f"No row can be read. {bad[0]}")
    summaries = [
        FileSummary(str(path), len(file), sum(row.label is not None for row in file))
        for path, file in zip(paths, files, strict=True)
    ]
    for file, summary in zip(files, summaries, strict=True):
        if summary.labelled or any(
            row.has_several_labels for row in file
        ):  # `train` would stop at the others
            bad += [row.without_label() for row in file if row.label is None]

    rows = [replace(row, label=register.name(row.label)) if row.label else row for row in rows]
    messages = [masked(row.message) for row in rows]
    groups = near_duplicate_groups(messages)
    repeats = Repeats(rows, messages, groups)
    labelled = [place for place, row in enumerate(rows) if row.label and not register.manual(row.label)]
    sizes = dict(Counter(str(rows[place].label) for place in labelled).most_common())
    labels, target = list(sizes), {label: n for n, label in enumerate(sizes)}
    targets = np.array([target[str(rows[place].label)] for place in labelled], dtype=np.int64)
    examples = Dataset([messages[place] for place in labelled], targets, groups[labelled])
    proven = proven_labels(targets, examples.groups, len(labels))
    probabilities = predict_out_of_fold(examples, len(labels)) if proven.sum() >= 2 else None
    history = history_of([(rows[place], str(rows[place].label)) for place in labelled])
    # Two units that a person has listed apart are apart.
    alike = [(a, b) for a, b in similar_labels(history) if not (a in register and b in register)]
    similar, suspects = [(target[rarer], target[commoner]) for rarer, commoner in alike], None
    accuracy = None if probabilities is None else agreement(targets, probabilities, proven)
    if probabilities is not None and accuracy and accuracy >= LEAST_ACCURACY:
        suspects = []
        for n, likelier, confidence in likely_mislabels(targets, probabilities, proven, similar):
            reference, excerpt = repeats.reference(labelled[n]), repeats.excerpt(labelled[n])
            suspects.append(Mislabel(reference, excerpt, labels[likelier], confidence))
    return Findings(
        files=summaries,
        labels=sizes,
        unreadable=[UnreadableRow(each.place, each.problem) for each in bad],
        duplicates=repeats.duplicates(conflicting=False),
        conflicts=repeats.duplicates(conflicting=True),
        repeated_ids=repeats.repeated_ids(),
        similar_labels=[SimilarLabels(rarer, commoner) for rarer, commoner in alike],
        unregistered={label: n for label, n in sizes.items() if label not in register} if register else None,
        tiny_labels=dict(compress(sizes.items(), ~proven)),
        overlap=repeats.overlap(summaries),
        mislabels=suspects,
        model_accuracy=accuracy,
    )
