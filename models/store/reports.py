"""The report that every retraining, and every pass through the gate, leaves in the model folder."""

from collections.abc import Container, Iterable
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from models.store.files import DiskFull, write_json
from models.store.folder import ModelFolder
from schemas.stored import Progress, RunReport, decode_stored, is_outdated
from schemas.translatable import Text


class RunReports:
    def __init__(self, folder: ModelFolder) -> None:
        self._folder = folder

    def path(self, run: str) -> Path:
        return self._folder.path / "reports" / f"{run}.json"

    def log_path(self, run: str) -> Path:
        return self.path(run).with_suffix(".log")

    def progress_path(self, run: str) -> Path:
        return self.path(run).with_suffix(".progress")

    def progress(self, run: str) -> Progress | None:
        try:
            return decode_stored(self.progress_path(run).read_bytes(), Progress, self.progress_path(run))
        except FileNotFoundError:  # between two steps, or after the last
            return None

    def runs(self) -> list[str]:
        """Oldest first."""
        return sorted(path.stem for path in self._folder.path.glob("reports/*.json"))

    def read(self, run: str) -> RunReport:
        return decode_stored(self.path(run).read_bytes(), RunReport, self.path(run))

    def new(self, by: Text) -> RunReport:
        now = datetime.now(UTC)
        return RunReport(run=f"{now:%Y%m%dT%H%M%S-%f}", started=now.timestamp(), by=by)

    def begin(self, report: RunReport) -> None:
        """Also writes how it ends if the disk fills up, since renaming a file needs no room."""
        spare, full = self._spare_path(report.run), DiskFull(self._folder.path)
        self._folder.private("reports")
        write_json(spare, replace(report, outcome="failed", reasons=(full.text,)), private=True)
        try:
            self.save(report)
        except DiskFull:
            spare.unlink()
            raise

    def finish(self, report: RunReport) -> None:
        spare = self._spare_path(report.run)
        self.progress_path(report.run).unlink(missing_ok=True)
        try:
            self.save(report)
        except DiskFull:
            if not spare.exists():  # an earlier release began it
                raise
            spare.replace(self.path(report.run))
        spare.unlink(missing_ok=True)

    def _spare_path(self, run: str) -> Path:
        return self.path(run).with_suffix(".spare")

    def save(self, report: RunReport) -> RunReport:
        with self._folder.locked():
            return self.replace(report)

    def replace(self, report: RunReport) -> RunReport:
        """Under the folder's lock."""
        self._folder.private("reports")
        report = _without(report, self._folder.forgotten.ids())
        write_json(self.path(report.run), report, private=True)
        return report

    def outdated(self) -> list[str]:
        return [run for run in self.runs() if is_outdated(self.path(run).read_bytes(), RunReport)]

    def forget(self, id: str) -> int:
        """Rewrites the reports that quote a forgotten message, and counts them."""
        forms = self._folder.ids.forms(id)
        with self._folder.locked():
            quoting = [report for report in map(self.read, self.runs()) if _without(report, forms) != report]
            for report in quoting:
                self.replace(_without(report, forms))
        return len(quoting)


def _without(report: RunReport, ids: Container[str]) -> RunReport:
    comparisons = [
        replace(each, newly_wrong=tuple(row for row in each.newly_wrong if row.id not in ids))
        for each in report.comparisons
    ]
    return replace(report, comparisons=tuple(comparisons))


def version_states(folder: ModelFolder, reports: Iterable[RunReport]) -> dict[str | None, str]:
    """`reports` are oldest first."""
    history = folder.history()
    states: dict[str | None, str] = {each.version: each.outcome for each in reports}
    states |= dict.fromkeys(history.served(), "earlier")
    states |= dict.fromkeys(history.rolled_back(), "rolled back")
    return states | {folder.current(): "current"}
