"""One retraining: mix the rows, train a candidate, put it through the gate, and prune."""

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from models.classifier import Classifier
from models.store.folder import Check, ModelFolder
from models.store.rows import RowStore
from schemas.config import Config
from schemas.errors import PaidanError
from schemas.manifest import Manifest
from schemas.recipe import Recipe
from schemas.routes import Routes
from schemas.stored import RunReport, StoredRow
from schemas.translatable import translatable
from training.data.shares import TrainingData
from training.progress import in_chunks
from training.recipes import load_recipe
from training.retraining.judging import pass_gate
from training.retraining.mixing import Mix, mix
from training.version import fingerprint, train_version

log = logging.getLogger(__name__)


def retrain(
    config: Config,
    name: str,
    report: RunReport,
    people: Sequence[StoredRow],
    pool: Sequence[StoredRow],
    check_routes: Check,
) -> RunReport:
    stream, device = config.streams[name], config.worker.device
    folder = ModelFolder(stream.model)
    current = folder.manifest()
    recipe, recipe_name = _recipe(config.learning.recipe, current)
    register = folder.register(current)
    mixed = _mixed(config, Routes(stream, register), current, recipe, people, pool)
    rows = [*mixed.lasting, *mixed.pooled]
    report = replace(report, notes=tuple(mixed.notes), rows=dict(Counter(str(row.origin) for row in rows)))
    log.info("Rows: %s", ", ".join(f"{count:,} {origin}" for origin, count in report.rows.items()))

    data = TrainingData.of(rows, register)
    made_of = fingerprint(data)
    same_data = [each for each in folder.versions() if each.data_fingerprint == made_of]
    same = [each for each in same_data if msgspec.convert(each.recipe, Recipe) == recipe]
    if current in same:
        reason = translatable("nothing_new", "There is nothing new to learn from.")
        return replace(report, outcome="unchanged", reasons=(reason,))
    if same:
        candidate = same[0]
    else:
        candidate = train_version(data, folder.path, recipe, recipe_name, device, mixed.lasting)

    def check(manifest: Manifest) -> None:
        if folder.current() != current.version:
            reason = translatable(
                "promoted_meanwhile",
                "Someone made {version} current while this version was training.",
                version=folder.current(),
            )
            raise PaidanError(reason)
        check_routes(manifest)

    report = pass_gate(
        folder, report, candidate.version, gate=config.gate, device=device, check=check, rename=stream.rename
    )
    # Without the best version to compare with, small losses could add up.
    spare = {candidate.version, *(each.version for each in report.comparisons)}
    if report.comparisons and (pruned := folder.prune(config.learning.keep_versions, spare)):
        note = translatable("pruned", "Pruned {versions}.", versions=tuple(pruned))
        report = replace(report, notes=(*report.notes, note))
    return report


def _recipe(named: str | None, current: Manifest) -> tuple[Recipe, str]:
    if named:
        return load_recipe(named, target_accuracy=current.recipe["target_accuracy"]), Path(named).stem
    return msgspec.convert(current.recipe, Recipe), current.recipe_name


def _mixed(
    config: Config,
    routes: Routes,
    current: Manifest,
    recipe: Recipe,
    people: Sequence[StoredRow],
    pool: Sequence[StoredRow],
) -> Mix:
    stream, register = routes.stream, routes.register
    folder = ModelFolder(stream.model)
    originals = [row for row in RowStore(folder).load(current.version) if row.origin == "file"]
    began_with_a_register = current.register and folder.rows_path(current.version).exists()
    if not originals and not began_with_a_register:
        raise PaidanError(
            f"{folder.rows_path(current.version)} is missing or empty. Copy it along with the version, "
            f"or train once more from the original files with: paidan train FILE --out {folder.path}"
        )
    fields = sorted(recipe.required_fields | current.required_fields)
    if originals and not any(row.message.has(fields) for row in originals):
        raise PaidanError(
            f"The recipe reads {', '.join(fields)}, which the stored rows lack. "
            f"Train once with it from the original files: paidan train FILE --recipe NAME --out {folder.path}"
        )
    rolled_back = folder.history().rolled_back()
    labels_of = {manifest.version: set(map(register.name, manifest.labels)) for manifest in folder.versions()}

    def trusted(version: str, labels: Collection[str]) -> bool:
        """A version that lacked a department gave that department's messages to others, confidently."""
        return version not in rolled_back and labels_of.get(version, set(labels)).issuperset(labels)

    def usable(rows: Sequence[StoredRow]) -> list[StoredRow]:
        rows = [row for row in folder.forgotten.leave_out(rows) if row.message.has(fields)]
        return _in_model_labels(rows, register.renames(stream.rename), config, folder)

    mixed = mix(originals, usable(people), usable(pool), routes, trusted, config.learning, folder.ids.hashed)
    if lacking := sum(not row.message.has(fields) for row in (*people, *pool)):
        note = translatable(
            "rows_lack_fields",
            "{rows} rows are left out, since they lack one of: {fields}.",
            rows=lacking,
            fields=tuple(fields),
        )
        mixed.notes.append(note)
    return mixed


def _in_model_labels(
    rows: list[StoredRow], rename: Mapping[str, str], config: Config, folder: ModelFolder
) -> list[StoredRow]:
    """People and the pool use renamed labels. Of several merged under one name, the model picks."""
    renamed = [index for index, row in enumerate(rows) if row.label in rename.values()]
    if not renamed:
        return rows
    classifier = Classifier.open(folder.path, config.worker.device)
    step = translatable("renaming", "Renaming")
    decisions = in_chunks(step, classifier.decide, [rows[index].message for index in renamed])
    for index, decision in zip(renamed, decisions, strict=True):
        # A renamed parent may be none of the model's labels.
        ranked = [*(candidate.label for candidate in decision.candidates), *classifier.labels, *rename]
        if matching := [label for label in ranked if rename.get(label, label) == rows[index].label]:
            rows[index] = replace(rows[index], label=matching[0])
    return rows
