"""The retraining's own process. It only reads from Redis, so no crash can harm the pool."""

import asyncio
import logging
import os
import sys
import time
import traceback
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from models.store.files import DiskFull, writing_to
from models.store.folder import ModelFolder
from models.store.reports import RunReports
from models.store.workspace import discard_unfinished
from schemas.config import Config, load_config
from schemas.errors import PaidanError
from schemas.stored import RunReport, StoredRow
from schemas.translatable import translatable
from training.progress import ProgressBar, show_steps
from worker.state.audits import AuditSample
from worker.state.human_labels import HumanLabels
from worker.state.pool import Pool
from worker.state.redis import DAY, open_redis
from worker.state.upgrading import Upgrade
from worker.stream.promotion import check_routes, streams_of

log = logging.getLogger("worker.sidecar.job")


async def collected(config: Config, name: str) -> tuple[list[StoredRow], list[StoredRow]]:
    """People's labels and the pool, of every live stream that this stream's model serves."""
    people, pooled = [], []
    since = time.time() - config.learning.retention_days * DAY
    async with open_redis(config) as client:
        for each in streams_of(config, config.streams[name].model):
            if config.streams[each].shadow and each != name:
                continue
            await Upgrade(client, config, each).run()
            labels = HumanLabels(client, config, each)
            await labels.catch_up()
            people += await labels.rows()
            # A message that waits to be audited can judge only the versions that never saw it.
            hashed = labels.folder.ids.hashed
            sample = set(map(hashed, await AuditSample(client, config, each).ids()))
            rows = await Pool(client, config, each).rows()
            pooled += [row for row in rows if hashed(row.id) not in sample and row.time >= since]
    return people, pooled


def _attempt(config: Config, name: str, report: RunReport) -> RunReport:
    folder = ModelFolder(config.streams[name].model)
    try:
        people, pool = asyncio.run(collected(config, name))
        from training.retrain import retrain

        check = partial(check_routes, config, folder.path)
        with writing_to(folder.path):
            return retrain(config, name, report, people, pool, check)
    except DiskFull as error:
        discard_unfinished(folder)  # by the next run there will be other rows, so it could not resume
        reason = error.text
    except PaidanError as error:
        reason = error.text
    except Exception as error:  # its text could quote a message
        log.error("".join(traceback.format_tb(error.__traceback__)))
        reason = translatable(
            "unexpected", "Unexpected {kind}; the run's log says where.", kind=type(error).__name__
        )
    return replace(report, outcome="failed", reasons=(reason,))


def main(path: str, name: str, run: str) -> None:
    show_steps()
    config = load_config(Path(path))
    os.nice(config.learning.niceness)  # routing on the same machine comes first
    reports = RunReports(ModelFolder(config.streams[name].model))
    ProgressBar.save_to = reports.progress_path(run)
    reports.finish(_attempt(config, name, reports.read(run)))


if __name__ == "__main__":
    main(*sys.argv[1:])
