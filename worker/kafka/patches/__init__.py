"""All that reaches inside aiokafka. It has no public hooks for these, so they hold for one version alone."""

from functools import cache

import aiokafka

from schemas.errors import PaidanError
from worker.kafka.patches import batches, failover, groups, producing

PATCHED_VERSION = "0.14.0"


def apply_patches() -> None:
    if aiokafka.__version__ != PATCHED_VERSION:
        raise PaidanError(
            f"aiokafka {aiokafka.__version__} is installed, but paidan's fixes to it fit only "
            f"{PATCHED_VERSION}. Run: pip install aiokafka=={PATCHED_VERSION}"
        )
    _apply_once()


@cache
def _apply_once() -> None:
    for patches in (batches, failover, groups, producing):
        patches.apply()
