"""Labelled files in, a model version out."""

import time
from collections.abc import Sequence
from pathlib import Path

from models.runtimes import Device
from models.store.folder import ModelFolder
from schemas.errors import PaidanError
from schemas.layout import AUTOMATIC, Layout
from schemas.manifest import Manifest
from training.data.fields import check_fields
from training.data.shares import TrainingData, read_files, rows_to_store
from training.reading.register import read_register
from training.recipes import encoders_of, load_recipe, shrunk, with_encoder, with_fields
from training.upgrading import upgrade_folder
from training.version import train_version


def train(
    files: Sequence[Path],
    out: Path,
    recipe: str = "cascade",
    *,
    unlabelled: Sequence[Path] = (),
    departments: Path | None = None,
    fields: Sequence[str] = (),
    encoder: str | None = None,
    small: bool = False,
    seed: int | None = None,
    target_accuracy: float | None = None,
    device: Device = "auto",
    layout: Layout = AUTOMATIC,
    skip_bad_rows: bool = False,
) -> Manifest:
    settings = load_recipe(recipe, seed=seed, target_accuracy=target_accuracy)
    settings = with_fields(with_encoder(settings, encoder), fields)
    settings = shrunk(settings) if small else settings
    folder = ModelFolder(out)
    register = read_register(departments) if departments else folder.register()
    given = time.time() if departments else 0
    if not files and (not departments or len(register.labels()) < 2):
        raise PaidanError(
            "There is nothing to learn the departments from. Give labelled files, or a register of at least "
            "two departments that are not manual: paidan train --departments REGISTER --unlabelled FILE"
        )
    extra_fields = sorted({*settings.extra_fields, *folder.extra_fields()})
    found = read_files(files, unlabelled, layout, skip_bad_rows)
    upgrade_folder(folder)
    rows = rows_to_store(found, folder, extra_fields)
    for name in sorted(encoders_of(settings.model)):
        from training.neural.encoders import check_encoder  # `fast` needs no torch

        check_encoder(name, [row.message for row in rows])
    data = TrainingData.of(rows, register)
    check_fields(sorted(settings.evidence_fields), data)
    return train_version(data, out, settings, Path(recipe).stem, device, keep=rows, register_given=given)
