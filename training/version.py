"""Labelled rows in, a model version out."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha256
from itertools import compress
from pathlib import Path

import msgspec
import numpy as np

from models.classifier import decisions
from models.loading import load_model
from models.model import Prediction
from models.runtimes import Device, Hardware
from models.store.files import write_json
from models.store.folder import MANIFEST, SPLIT_FILE, ModelFolder, checksum
from models.store.rows import RowStore
from models.store.workspace import workspace
from schemas.manifest import Manifest, Metrics
from schemas.recipe import Recipe
from schemas.stored import StoredRow
from training.calibration.cross_fitting import borrow_opinions, cross_fitted
from training.calibration.thresholds import dispatchable_rows, proven_labels, review_threshold
from training.data.shares import TrainingData, prepare
from training.data.split import Examples
from training.evaluation.metrics import score
from training.job import Job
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
) -> Manifest:
    """`keep` is stored beside the version, for retraining."""
    folder = ModelFolder(out)
    prepared = prepare(data, folder, by_date=recipe.hold_out == "date")
    labels, shares = prepared.labels, prepared.shares
    rows = {str(name): len(share) for name, share in shares.items()}
    log.info("%d labels; rows: %s", len(labels), ", ".join(f"{n:,} {name}" for name, n in rows.items()))
    if data.unlabelled:
        log.info("%d of %d unlabelled messages are new", len(prepared.unlabelled), len(data.unlabelled))

    data_fingerprint = fingerprint(data)
    with workspace(
        folder, fingerprint(data_fingerprint, prepared.share_by_digest, recipe, device)
    ) as unfinished:
        staged = unfinished / "version"
        job = Job.of(prepared, recipe, Hardware(device), unfinished / "scratch")
        job = cross_fitted(job, prepared.fair_fitting)
        borrowed = borrow_opinions(job, prepared.fair_fitting, staged / "model")
        judged = self_train(job, staged / "model")
        learnt = shares["fitting"] + shares["calibration"]
        proven = proven_labels(learnt.targets, learnt.groups, len(labels))
        unproven = tuple(compress(labels, ~proven))
        review_below = review_threshold(
            *dispatchable_rows([(judged, job.calibration.targets), *borrowed], proven), recipe.target_accuracy
        )
        model = load_model(staged / "model", job.hardware)
        model.warm()
        log.info("Runtime: %s", model.runtime)
        gated = predict("Scoring", model, shares["gate"].messages, len(labels))

        def measure(prediction: Prediction, share: Examples) -> Metrics:
            decided = decisions(prediction, labels, review_below, unproven)
            return score(decided, [labels[target] for target in share.targets])

        scored = [("calibration", judged, job.calibration), ("gate", gated, shares["gate"])]
        write_json(staged / SPLIT_FILE, prepared.share_by_digest)
        checksums = {
            path.relative_to(staged).as_posix(): checksum(path)
            for path in sorted(staged.rglob("*"))
            if path.is_file() and path.name != MANIFEST
        }
        now = datetime.now(UTC)
        manifest = Manifest(
            version=f"{now:%Y%m%d}-{fingerprint(checksums, labels, recipe)[:6]}",
            created=now.isoformat(),
            labels=labels,
            review_below=review_below,
            label_rows=dict(
                zip(labels, np.bincount(learnt.targets, minlength=len(labels)).tolist(), strict=True)
            ),
            unproven_labels=unproven,
            recipe_name=recipe_name,
            recipe=msgspec.to_builtins(recipe),
            extra_fields=recipe.extra_fields,
            data_fingerprint=data_fingerprint,
            rows=rows,
            metrics={name: measure(prediction, share) for name, prediction, share in scored if len(share)},
            members={path.relative_to(staged).as_posix(): facts for path, facts in job.facts.items()},
            checksums=checksums,
        )
        RowStore(folder).save(manifest.version, keep)
        folder.add(staged, manifest)
    return manifest


def fingerprint(*parts: object) -> str:
    return sha256(msgspec.json.encode(parts)).hexdigest()[:32]
