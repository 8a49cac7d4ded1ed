"""What the sidecar does for a stream at each tick: follow corrections, expire, report, retrain."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from prometheus_client import CollectorRegistry, Gauge

from models.store.folder import ModelFolder
from models.store.reports import RunReports
from schemas.config import Config
from schemas.stored import Outcome
from schemas.translatable import Text, translatable
from worker.sidecar.launch import Busy, Retraining, last_attempt, settle_crashes, start_retraining
from worker.state.audits import AuditSample
from worker.state.human_labels import HumanLabels
from worker.state.overview import Overview, overview
from worker.state.pool import Pool
from worker.state.recent import Recent
from worker.state.redis import HOUR

log = logging.getLogger(__name__)

REGISTRY = CollectorRegistry()


def _gauge(name: str, meaning: str, *labels: str) -> Gauge:
    return Gauge(f"paidan_{name}", meaning, ["stream", *labels], registry=REGISTRY)


STORED = _gauge("stored_rows", "Rows in Redis", "kind")
UNKNOWN = _gauge("unknown_label_rows", "People's labels that have no route")
AUDITED = _gauge("audited_accuracy", "Accuracy on the audit sample", "of")
DRIFT = _gauge("drift", "Change against the baseline period", "measure")
DRIFTED = _gauge("drifted", "1 if the change is past its limit", "measure")
LAST_RUN = _gauge("last_retraining", "1 for the outcome of the latest run", "outcome")
LAST_TICK = _gauge("sidecar_last_success_seconds", "When the sidecar last reached Kafka and Redis")


class Maintenance:
    def __init__(self, client: Any, path: Path, config: Config, name: str) -> None:
        self.name, self._client, self._path, self._config = name, client, path, config
        self._folder = ModelFolder(config.streams[name].model)
        self.retraining: Retraining | None = None
        self._warned: dict[str, object] = {}
        self._erased: frozenset[str] = frozenset()

    async def tick(self) -> None:
        now, client, config = time.time(), self._client, self._config
        await HumanLabels(client, config, self.name).catch_up()
        # `forget` can miss a message that was on its way into Redis, or run while Redis is down.
        forgotten = frozenset(self._folder.forgotten.ids())
        for kind in (Pool, AuditSample, Recent):
            store = kind(client, config, self.name)
            await store.expire(now)
            await store.drop(forgotten - self._erased)
        self._erased = forgotten
        found = await overview(client, config, self.name, now)
        self._report(found)
        self._watch_runs()
        self._retrain_if_due(found)
        LAST_TICK.labels(self.name).set(now)

    def _report(self, found: Overview) -> None:
        sizes = {
            "prediction": sum(found.predictions.values()),
            "unsure": found.unsure,
            "correction": found.corrections,
            "audit_waiting": found.audits_waiting,
        }
        for kind, count in sizes.items():
            STORED.labels(self.name, kind).set(count)
        UNKNOWN.labels(self.name).set(sum(found.unknown_labels.values()))
        for of, accuracy in (("all", found.audited_accuracy), ("dispatched", found.audited_auto_accuracy)):
            AUDITED.labels(self.name, of).set(float("nan") if accuracy is None else accuracy)
        for measure in ("label_shares", "review_share", "correction_rate"):
            shift = found.drift.get(measure)
            DRIFT.labels(self.name, measure).set(shift.size if shift else float("nan"))
            DRIFTED.labels(self.name, measure).set(measure in found.drifted)
        self._warn_once("drift", measures=found.drifted)
        # Only their number: a label that nobody configured is a person's free text.
        self._warn_once("corrections name labels that have no route", labels=len(found.unknown_labels))

    def _warn_once(self, event: str, **facts: object) -> None:
        if self._warned.get(event) != facts and all(facts.values()):
            log.warning(event, extra={"stream": self.name, **facts})
        self._warned[event] = facts

    def _watch_runs(self) -> None:
        reports = RunReports(self._folder)
        ended = self.retraining if self.retraining and self.retraining.process.poll() is not None else None
        settle_crashes(self._folder)
        if ended:
            report, self.retraining = reports.read(ended.run), None
            facts = {"run": report.run, "outcome": report.outcome, "reasons": list(map(str, report.reasons))}
            log.info("retraining ended", extra={"stream": self.name, **facts})
        for run in reports.runs()[-1:]:
            report = reports.read(run)
            latest = "promoted" if report.version == self._folder.current() else report.outcome  # by hand too
            for outcome in get_args(Outcome):
                LAST_RUN.labels(self.name, outcome).set(outcome == latest)

    def _retrain_if_due(self, found: Overview) -> None:
        settings = self._config.learning

        def reason() -> Text | None:
            hours = (time.time() - last_attempt(self._folder)) / HOUR
            # Drift lasts as long as its window, which must not mean a retraining at every tick.
            if found.drifted and settings.drift.retrain and hours >= settings.drift.window_hours:
                return translatable("drift", "drift in {measures}", measures=tuple(found.drifted))
            return translatable("schedule", "the schedule") if 0 < settings.retrain_hours <= hours else None

        if not self.retraining and (by := reason()):
            with suppress(Busy):
                self.retrain(by, lambda: bool(reason()))

    def retrain(self, by: Text, still_due: Callable[[], bool] = lambda: True) -> str:
        """Starts a run, and returns its name."""
        self.retraining = started = start_retraining(self._path, self._config, self.name, by, still_due)
        log.info("retraining started", extra={"stream": self.name, "run": started.run, "by": str(by)})
        return started.run
