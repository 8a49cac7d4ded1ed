"""All that the console holds for one stream."""

import time
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple, get_args

from pypinyin import lazy_pinyin

from models.store.folder import ModelFolder
from models.text.issues import find_issues
from schemas.config import Config
from schemas.routes import Routes
from worker.console.audit_feed import AuditFeed
from worker.console.background import BackgroundProcess
from worker.console.cached import CachedMeasurement
from worker.console.review_feed import ReviewFeed
from worker.state.desk import Desk, Kind
from worker.state.overview import Overview, overview
from worker.state.recent import Recent
from worker.state.redis import HOUR
from worker.state.traffic import WEEK_HOURS, Traffic
from worker.stream.promotion import routes_in_force
from worker.stream.status import stream_status

Retrain = Callable[[str], str]  # given who asks, it starts a run and returns the run's name


class Figures(NamedTuple):
    overview: Overview
    hours: range
    traffic: list[Counter[str]]  # for each of those hours


@cache
def _spellings(label: str) -> str:
    """What a search finds a department by: its name, its pinyin, and their initials."""
    sounds = lazy_pinyin(label)
    return f"{label} {''.join(sounds)} {''.join(each[:1] for each in sounds)}".lower()


class StreamState:
    def __init__(
        self, client: Any, config: Config, name: str, retrain: Retrain, clustering: BackgroundProcess
    ) -> None:
        self.name, self.retrain, self._config, self._clustering = name, retrain, config, clustering
        self._client, self.settings = client, config.streams[name]
        self.folder, self.recent = ModelFolder(self.settings.model), Recent(client, config, name)
        self.desks: dict[Kind, Desk] = {kind: Desk(client, config, name, kind) for kind in get_args(Kind)}
        self.review_feed, self.audit_feed = ReviewFeed(self.desks["review"]), AuditFeed(self.desks["audit"])
        seconds = config.sidecar.interval_seconds
        self.figures = CachedMeasurement(self._figures, seconds)
        # Less often, since it reads every dead letter.
        self.status = CachedMeasurement(partial(stream_status, config, name), 3 * seconds)
        self.finding_issues = CachedMeasurement(self._find_issues, seconds)

    @property
    def routes(self) -> Routes:
        return routes_in_force(self.settings)

    def labels(self, kind: Kind) -> dict[str, str]:
        """With what a search finds each by. A label routed to review can be true, but settles nothing."""
        routes = self.routes
        return {
            label: " ".join(map(_spellings, [label, *routes.register.unit(label).aliases]))
            for label in routes.choices()
            if kind == "audit" or not routes.leads_to_review(label)
        }

    async def _figures(self) -> Figures:
        now = time.time()
        hours = range(int(now // HOUR) + 1 - WEEK_HOURS, int(now // HOUR) + 1)
        traffic = await Traffic(self._client, self._config, self.name).by_hour(hours)
        return Figures(await overview(self._client, self._config, self.name, now), hours, traffic)

    async def _find_issues(self) -> None:
        forgotten = self.folder.forgotten.in_stream(self.name)
        rows = [row for row in await self.recent.rows() if row.id not in forgotten]
        issues = await self._clustering.run(partial(find_issues, rows, time.time()))
        if forgotten == self.folder.forgotten.in_stream(self.name):
            await self.recent.keep_issues(issues)
