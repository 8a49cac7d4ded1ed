"""Labelled files in, a model version out."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import msgspec
import numpy as np

from models.classifier import decisions
from models.files import write_json
from models.folder import MANIFEST, ModelFolder, checksum
from models.loading import load_model
from models.runtimes import Device, Hardware
from schemas.errors import PaidanError
from schemas.manifest import Manifest
from training.calibration import review_threshold
from training.duplicates import digest, near_duplicate_groups
from training.members import Job, fit_member
from training.metrics import score
from training.progress import predict
from training.reading import read_labelled
from training.recipes import load_recipe, shrunk, with_encoder
from training.split import SHARES, SPLIT_FILE, Examples, assign_shares, earlier_shares
from training.workspace import workspace

log = logging.getLogger(__name__)


def train(
    files: Sequence[Path],
    out: Path,
    recipe: str = "cascade",
    *,
    encoder: str | None = None,
    small: bool = False,
    seed: int | None = None,
    target_accuracy: float | None = None,
    device: Device = "auto",
) -> Manifest:
    settings = load_recipe(recipe, seed=seed, target_accuracy=target_accuracy)
    settings = with_encoder(settings, encoder) if encoder else settings
    settings = shrunk(settings) if small else settings
    labels, examples = read_examples(files)

    folder = ModelFolder(out)
    digests = [digest(message) for message in examples.messages]
    shares = assign_shares(examples, digests, earlier_shares(folder))
    split = {name: examples.where(np.array(shares) == name) for name in SHARES}
    rows = {name: len(share) for name, share in split.items()}
    log.info(
        "%d labels; rows: %s", len(labels), ", ".join(f"{count:,} {name}" for name, count in rows.items())
    )
    if len(set(split["fitting"].targets)) < 2:
        raise PaidanError("The rows to fit on have fewer than two labels. Add rows from other departments.")

    hardware = Hardware(device)
    data_fingerprint = _fingerprint(examples.messages, examples.targets.tolist(), labels)
    with workspace(out, _fingerprint(data_fingerprint, shares, settings, device)) as unfinished:
        staged = unfinished / "version"
        job = Job(settings, labels, split["fitting"], split["calibration"], hardware, unfinished / "scratch")
        predictions = {"calibration": fit_member(settings.model, job, staged / "model")}
        review_below = review_threshold(
            predictions["calibration"].probabilities, job.calibration.targets, settings.target_accuracy
        )
        model = load_model(staged / "model", job.hardware)
        model.warm()
        log.info("Runtime: %s", model.runtime)
        predictions["gate"] = predict("Scoring", model, split["gate"].messages, len(labels))
        metrics = {
            name: score(
                decisions(predictions[name], labels, review_below), [labels[t] for t in share.targets]
            )
            for name, share in split.items()
            if name in predictions and len(share)
        }

        write_json(staged / SPLIT_FILE, dict(zip(digests, shares, strict=True)))
        checksums = {
            path.relative_to(staged).as_posix(): checksum(path)
            for path in sorted(staged.rglob("*"))
            if path.is_file() and path.name != MANIFEST
        }
        now = datetime.now(UTC)
        manifest = Manifest(
            version=f"{now:%Y%m%d}-{_fingerprint(checksums, labels, settings)[:6]}",
            created=now.isoformat(),
            labels=labels,
            review_below=review_below,
            recipe_name=Path(recipe).stem,
            recipe=msgspec.to_builtins(settings),
            data_fingerprint=data_fingerprint,
            rows={str(name): count for name, count in rows.items()},
            metrics={str(name): scored for name, scored in metrics.items()},
            members={path.relative_to(staged).as_posix(): facts for path, facts in job.facts.items()},
            checksums=checksums,
        )
        folder.add(staged, manifest)
    return manifest


def read_examples(files: Sequence[Path]) -> tuple[tuple[str, ...], Examples]:
    messages, names = read_labelled(files)
    labels, targets = np.unique(np.array(names, dtype=object), return_inverse=True)
    return tuple(labels), Examples(messages, targets, near_duplicate_groups(messages))


def _fingerprint(*parts: object) -> str:
    return sha256(msgspec.json.encode(parts)).hexdigest()[:32]
