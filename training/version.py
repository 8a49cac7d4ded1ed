"""Labelled rows in, a model version out."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import msgspec
import numpy as np

from models.dispatch import DispatchRule, Hierarchy, Thresholds
from models.loading import load_model
from models.model import Prediction
from models.runtimes import Device, Hardware
from models.store.files import write_json
from models.store.folder import MANIFEST, SPLIT_FILE, ModelFolder, checksum
from models.store.rows import RowStore
from models.store.workspace import workspace
from schemas.manifest import Manifest, ThresholdEvidence
from schemas.recipe import Recipe
from schemas.stored import StoredRow
from schemas.translatable import translatable
from training.calibration.evidence import threshold_evidence
from training.calibration.held_out import HeldOut
from training.calibration.thresholds import fit_thresholds, unproven_units
from training.cross_validation import predict_extra_folds, with_cross_validation
from training.data.folds import Indices
from training.data.shares import Split, TrainingData, split_rows
from training.data.split import Dataset
from training.evaluation.metrics import score
from training.guessing.stand_ins import with_stand_ins
from training.job import Job
from training.members.scope import add_scope
from training.progress import predict
from training.retraining.self_training import self_train

log = logging.getLogger(__name__)


def train_version(
    data: TrainingData,
    out: Path,
    recipe: Recipe,
    recipe_name: str,
    device: Device,
    keep: Sequence[StoredRow] = (),
    register_given: float = 0,
) -> Manifest:
    """`keep` is stored beside the version, for retraining."""
    folder = ModelFolder(out)
    split = split_rows(data, folder, by_date=recipe.hold_out == "date")
    labels, shares = split.labels, split.shares
    rows = {str(name): len(share) for name, share in shares.items()}
    log.info("%d labels; rows: %s", len(labels), ", ".join(f"{n:,} {name}" for name, n in rows.items()))
    if data.unlabelled:
        log.info("%d of %d unlabelled messages are new", len(split.unlabelled), len(data.unlabelled))

    data_fingerprint = fingerprint(data)
    run = fingerprint(data_fingerprint, recipe, device, split.share_by_digest)
    with workspace(folder, run) as unfinished:
        staged = unfinished / "version"
        job = Job.of(split, recipe, Hardware(device), unfinished / "scratch")
        job = with_cross_validation(with_stand_ins(job), split.representative)
        extra_folds = predict_extra_folds(job, split.representative, staged / "model")
        calibrated = self_train(job, staged / "model")
        calibrated = add_scope(job, calibrated, staged / "model")
        learnt = split.rows[np.concatenate([shares["fitting"], shares["calibration"]])]
        label_rows = dict(
            zip(labels, np.bincount(learnt.targets, minlength=len(labels)).tolist(), strict=True)
        )
        hierarchy = Hierarchy(labels, data.register, label_rows)
        scored = [(calibrated, job.calibration_indices), *extra_folds]
        thresholds, evidence = _set_thresholds(split, learnt, scored, hierarchy, recipe.target_accuracy)
        model = load_model(staged / "model", job.hardware)
        model.warm()
        log.info("Runtime: %s", model.runtime)

        gate = split.rows[shares["gate"]]
        gated = predict(translatable("scoring", "Scoring"), model, gate.messages, len(labels))
        metrics = {}
        for name, prediction, share in [("calibration", calibrated, job.calibration), ("gate", gated, gate)]:
            if len(share):
                decided = DispatchRule(hierarchy, thresholds).decisions(prediction)
                metrics[name] = score(decided, [labels[target] for target in share.targets], data.register)

        write_json(staged / SPLIT_FILE, split.share_by_digest)
        checksums = {
            path.relative_to(staged).as_posix(): checksum(path)
            for path in sorted(staged.rglob("*"))
            if path.is_file() and path.name != MANIFEST
        }
        now = datetime.now(UTC)
        manifest = Manifest(
            version=f"{now:%Y%m%d}-{fingerprint(checksums, labels, recipe, data.register)[:6]}",
            created=now.isoformat(),
            labels=labels,
            review_below=thresholds.review_below,
            label_rows=label_rows,
            unproven_labels=thresholds.unproven,
            stricter_thresholds=dict(thresholds.stricter),
            threshold_evidence=evidence,
            register=data.register,
            register_given=register_given,
            recipe_name=recipe_name,
            recipe=msgspec.to_builtins(recipe),
            extra_fields=recipe.extra_fields,
            data_fingerprint=data_fingerprint,
            rows=rows,
            metrics=metrics,
            members={path.relative_to(staged).as_posix(): facts for path, facts in job.facts.items()},
            checksums=checksums,
        )
        RowStore(folder).save(manifest.version, keep)
        folder.add(staged, manifest)
    return manifest


def _set_thresholds(
    split: Split,
    learnt: Dataset,
    scored: Sequence[tuple[Prediction, Indices]],
    hierarchy: Hierarchy,
    target: float,
) -> tuple[Thresholds, ThresholdEvidence]:
    rows = np.concatenate([indices for _, indices in scored])
    held_out = HeldOut.of([each for each, _ in scored], split.rows.targets[rows], hierarchy, split.days[rows])
    unproven = unproven_units(learnt.targets, learnt.groups, hierarchy)
    thresholds = fit_thresholds(held_out, hierarchy.units, unproven, target)
    # A tiny label is no obstacle where a parent can take its messages.
    reachable = hierarchy.covers[~np.isin(hierarchy.units, unproven)].sum(axis=0) > 0
    tiny_share = np.count_nonzero(~reachable[learnt.targets]) / max(len(learnt), 1)
    return thresholds, threshold_evidence(held_out, hierarchy.units, thresholds, target, tiny_share)


def fingerprint(*parts: object) -> str:
    return sha256(msgspec.json.encode(parts)).hexdigest()[:32]
