"""Starts a retraining in a child process, one at a time for each model folder."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, TextIO

from msgspec.structs import replace

from models.store.files import create_private, writing_to
from models.store.folder import ModelFolder
from models.store.reports import RunReports
from schemas.config import Config
from schemas.errors import PaidanError
from schemas.stored import RunReport
from schemas.translatable import Text, translatable
from training.upgrading import upgrade_folder


class Busy(PaidanError):
    pass


@dataclass(frozen=True)
class Retraining:
    process: subprocess.Popen[bytes]
    folder: ModelFolder
    run: str
    log: Path

    def wait(self, progress: TextIO | None = None) -> RunReport:
        with self.log.open(encoding="utf-8", errors="replace", newline="") as log:
            running = True
            while running:
                with suppress(subprocess.TimeoutExpired):
                    running = self.process.wait(0.2) is None
                if progress:
                    print(log.read(), end="", file=progress, flush=True)
        settle_crashes(self.folder)
        return RunReports(self.folder).read(self.run)


@contextmanager
def retraining_lock(folder: ModelFolder) -> Iterator[BinaryIO]:
    """The child inherits the lock, and the kernel frees it however the child ends."""
    try:
        lock = folder.locked("retraining")
    except BlockingIOError:
        text = translatable(
            "already_running",
            "A retraining is running already. Its log is in {folder}.",
            folder=str(folder.path / "reports"),
        )
        raise Busy(text) from None
    with lock:
        reports = RunReports(folder)
        for report in _running(reports):
            reason = translatable("killed", "Its process was killed, or crashed.")
            reports.finish(replace(report, outcome="failed", reasons=(reason,)))
        yield lock


def _running(reports: RunReports) -> list[RunReport]:
    return [report for report in map(reports.read, reports.runs()) if report.outcome == "running"]


def settle_crashes(folder: ModelFolder) -> None:
    """A run that is killed cannot finish its own report."""
    if _running(RunReports(folder)):
        with suppress(Busy), retraining_lock(folder):
            pass


def last_attempt(folder: ModelFolder) -> float:
    """When a version was last trained, or tried."""
    reports = RunReports(folder)
    trained = datetime.fromisoformat(folder.manifest().created).timestamp()
    return max([trained, *(reports.read(run).started for run in reports.runs()[-1:])])


def start_retraining(
    path: Path, config: Config, name: str, by: Text, still_due: Callable[[], bool] = lambda: True
) -> Retraining:
    """`still_due` is asked under the lock, since another sidecar may just have finished the job."""
    folder = ModelFolder(config.streams[name].model)
    folder.manifest()
    upgrade_folder(folder)
    reports = RunReports(folder)
    with retraining_lock(folder) as lock, writing_to(folder.path):
        if not still_due():
            raise Busy("Another retraining has just ended.")
        report = reports.new(by)
        reports.begin(report)
        run, log = report.run, reports.log_path(report.run)
        create_private(log)
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "worker.sidecar.job", str(path), name, run],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[lock.fileno()],
                start_new_session=True,  # it outlives the terminal that asked for it
            )
    return Retraining(process, folder, run, log)
