"""Puts a trained version through the gate, and promotes it if it passes."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from models.classifier import Classifier
from models.naming import Naming
from models.runtimes import Device
from models.store.folder import Check, ModelFolder
from models.store.rows import RowStore
from schemas.config.sidecar import Gate
from schemas.errors import PaidanError
from schemas.stored import RunReport, StoredRow
from schemas.translatable import translatable
from training.data.digests import shares_today
from training.data.duplicates import digest
from training.evaluation.metrics import is_right
from training.progress import in_chunks
from training.retraining.gate import Answers, Verdict, judge

log = logging.getLogger(__name__)


def pass_gate(
    folder: ModelFolder,
    report: RunReport,
    version: str,
    *,
    gate: Gate,
    device: Device,
    check: Check,
    rename: Mapping[str, str],
) -> RunReport:
    """`check` raises if the version, good as it is, must not be served yet."""
    current = folder.current()
    verdict = _verdict(folder, version, current, gate, device, rename)
    report = replace(report, version=version, comparisons=tuple(verdict.comparisons))
    if verdict.refusals:
        return replace(report, outcome="refused", reasons=(*verdict.refusals, *verdict.doubts))
    if version in folder.history().rolled_back():
        verdict.doubts.append(translatable("rolled_back", "This very version was rolled back."))
    if not verdict.doubts:
        try:
            folder.promote(version, translatable("gate", "the gate, for {by}", by=report.by), check)
            return replace(report, outcome="promoted")
        except PaidanError as error:
            verdict.doubts.append(error.text)
    return replace(report, outcome="manual", reasons=tuple(verdict.doubts))


def _verdict(
    folder: ModelFolder, candidate: str, current: str, gate: Gate, device: Device, rename: Mapping[str, str]
) -> Verdict:
    if not _is_whole(folder, current):
        doubt = translatable(
            "current_damaged",
            "The current version, {version}, is damaged, so nothing can be compared.",
            version=current,
        )
        return Verdict(doubts=[doubt])
    earlier = [version for version in folder.earlier() if version != candidate and _is_whole(folder, version)]
    read = {name for each in (candidate, current, *earlier) for name in folder.manifest(each).required_fields}
    # All go by the candidate's names, so that a renamed or merged unit is not a lost one.
    register = folder.register(folder.manifest(candidate))
    naming = Naming((), register, rename)
    today = naming.register_today
    rows = [
        replace(row, label=label)
        for row in _judging_rows(folder, candidate, current, earlier)
        if row.message.has(read) and not today.manual(label := naming.name(str(row.label)))
    ]

    def answers(version: str) -> Answers:
        classifier = Classifier.open(folder.path, device, version=version, register=register).renaming(rename)
        step = translatable("judging", "Judging {version}", version=version)
        decisions = in_chunks(step, classifier.decide, [row.message for row in rows])
        dispatched = np.array([not each.review for each in decisions], dtype=bool)
        right = is_right(decisions, [str(row.label) for row in rows], today)
        first = [each.first_candidate.label for each in decisions]
        return Answers(
            version,
            frozenset(label for label in classifier.labels if not today.manual(label)),
            classifier.manifest.recipe["target_accuracy"],
            np.array(first, dtype=str),
            dispatched,
            dispatched & right,
            frozenset(label for label, count in classifier.manifest_today.label_rows.items() if not count),
        )

    return judge(rows, answers(candidate), answers(current), [answers(each) for each in earlier], gate)


def _is_whole(folder: ModelFolder, version: str) -> bool:
    try:
        folder.verify(folder.manifest(version))
    except PaidanError as error:
        log.warning("Not compared: %s", error)
        return False
    return True


def _judging_rows(
    folder: ModelFolder, candidate: str, current: str, earlier: Sequence[str]
) -> list[StoredRow]:
    """The gate's share, less any row that one of the versions learnt from.

    The current version's rows count too, so that a candidate trained on other files still has to
    answer the old ones. Where both have a row, the candidate's label is the newer.
    """
    store = RowStore(folder)
    fair = {
        digest(row.message): row
        for row in (*store.load(current), *store.load(candidate))
        if row.label and row.origin in ("file", "audit")
    }
    splits = [shares_today(folder, version) for version in (candidate, current, *earlier)]
    shares = {name: {split[name] for split in splits if name in split} for name in fair}
    return [row for name, row in fair.items() if shares[name] == {"gate"}]
