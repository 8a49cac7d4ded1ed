"""Masks again what an earlier format stored in a model folder, and makes it private. Versions never change.

Each file says its own format and is replaced whole, so an upgrade that is cut short goes on next time.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from models.store.folder import ModelFolder
from models.store.ids import StoredIds
from models.store.reports import RunReports
from models.store.rows import RowStore
from models.store.workspace import discard_unfinished
from models.text.masking import mask, masked
from schemas.errors import PaidanError
from schemas.stored import RunReport, StoredRow
from training.data.digests import note_new_masking


def upgrade_folder(folder: ModelFolder) -> None:
    """Whatever writes rows, reports or forgotten ids calls this first."""
    if not folder.path.is_dir():
        return
    rows, reports = RowStore(folder), RunReports(folder)
    with folder.locked():
        try:
            for name in ("rows", "reports"):
                if (folder.path / name).exists():
                    folder.private(name)
            folder.forgotten.upgrade()
            folder.forgotten.ids()  # stops here if their key is lost
            if versions := rows.outdated():
                discard_unfinished(folder)
                for path in folder.path.glob("rows/*.partial"):
                    path.unlink()
            for version in versions:
                rows.replace(version, masked_again(folder, rows.load(version)))
            for run in reports.outdated():
                reports.replace(_report_masked_again(reports.read(run), folder.ids))
                if reports.log_path(run).exists():
                    reports.log_path(run).chmod(0o600)
        except PermissionError as error:
            raise PaidanError(
                f"Cannot write to {error.filename}: {error.strerror}. Run this as the user that owns it."
            ) from None


def masked_again(folder: ModelFolder, rows: Sequence[StoredRow]) -> list[StoredRow]:
    """Under the folder's lock. Their new digests are noted before anything overwrites the old words."""
    upgraded = [replace(row, id=folder.ids.of(row.id), message=masked(row.message)) for row in rows]
    note_new_masking(folder, [(old.message, new.message) for old, new in zip(rows, upgraded, strict=True)])
    return upgraded


def _report_masked_again(report: RunReport, ids: StoredIds) -> RunReport:
    comparisons = []
    for comparison in report.comparisons:
        quoted = (
            replace(each, id=ids.of(each.id), opening=mask(each.opening)) for each in comparison.newly_wrong
        )
        comparisons.append(replace(comparison, newly_wrong=tuple(quoted)))
    return replace(report, comparisons=tuple(comparisons))
