"""All that the console holds for one stream."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from pypinyin import lazy_pinyin

from models.store.folder import ModelFolder
from models.text.issues import find_issues
from schemas.config import Config
from worker.console.aside import Aside
from worker.console.audit_feed import AuditFeed
from worker.console.latest import Latest
from worker.console.review_feed import ReviewFeed
from worker.state.desk import Desk, Kind
from worker.state.overview import Overview, overview
from worker.state.recent import Recent
from worker.state.redis import HOUR
from worker.state.traffic import WEEK_HOURS, Traffic
from worker.stream.status import stream_status

Retrain = Callable[[str], str]  # given who asks, it starts a run and returns the run's name


class Figures(NamedTuple):
    overview: Overview
    hours: range
    traffic: list[Counter[str]]  # for each of those hours


def _spellings(label: str) -> str:
    """What a search finds a department by: its name, its pinyin, and their initials."""
    sounds = lazy_pinyin(label)
    return f"{label} {''.join(sounds)} {''.join(each[:1] for each in sounds)}".lower()


class Office:
    def __init__(self, client: Any, config: Config, name: str, retrain: Retrain, clustering: Aside) -> None:
        self.name, self.retrain, self._config, self._clustering = name, retrain, config, clustering
        self._place = place = (client, config, self.name)
        self.stream = config.streams[self.name]
        self.folder, self.recent = ModelFolder(self.stream.model), Recent(*place)
        self.desks: dict[Kind, Desk] = {"review": Desk(*place, "review"), "audit": Desk(*place, "audit")}
        self.review_feed, self.audit_feed = ReviewFeed(self.desks["review"]), AuditFeed(self.desks["audit"])
        seconds = config.sidecar.interval_seconds
        self.figures = Latest(self._figures, seconds)
        self.status = Latest(partial(stream_status, config, self.name), 3 * seconds)  # it reads every letter
        self.finding_issues = Latest(self._find_issues, seconds)
        self.spellings = {
            each: _spellings(each) for each in (*self.stream.routes, *self.stream.routes_by_field)
        }

    def labels(self, kind: Kind) -> list[str]:
        """A label whose route is the review topic can be the truth, but settles nothing."""
        routes, review = self.stream.routes, self.stream.review_topic
        return [label for label in self.spellings if kind == "audit" or routes.get(label) != review]

    async def _figures(self) -> Figures:
        now = time.time()
        hours = range(int(now // HOUR) + 1 - WEEK_HOURS, int(now // HOUR) + 1)
        return Figures(await overview(*self._place, now), hours, await Traffic(*self._place).by_hour(hours))

    async def _find_issues(self) -> None:
        forgotten = self.folder.forgotten.in_stream(self.name)
        rows = [row for row in await self.recent.rows() if row.id not in forgotten]
        issues = await self._clustering.run(partial(find_issues, rows, time.time()))
        if forgotten == self.folder.forgotten.in_stream(self.name):
            await self.recent.keep_issues(issues)
