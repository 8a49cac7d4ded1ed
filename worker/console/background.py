"""A process for work that would otherwise hold up every page: a thread would share the interpreter's lock."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import TypeVar

from schemas.errors import PaidanError
from schemas.translatable import translatable
from worker.process.logs import start_logging

T = TypeVar("T")
KILLED = translatable("process_killed", "The model's process was killed, perhaps for memory. Try again.")


def _prepare(niceness: int) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()  # a killed sidecar cannot stop it
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(niceness)
    start_logging()


class BackgroundProcess:
    """It starts when first needed, and again after it dies."""

    def __init__(self, niceness: int = 0) -> None:
        self._niceness = niceness
        self._pool: ProcessPoolExecutor | None = None
        self._turn = asyncio.Lock()

    async def run(self, work: Callable[[], T], wanted: Callable[[], bool] = lambda: True) -> T:
        """`wanted` is asked when its turn comes, so that nobody waits behind work for a page since left."""
        async with self._turn:
            if not wanted():
                raise PaidanError("Nobody is waiting for the answer.")
            if not self._pool:
                fresh = multiprocessing.get_context("spawn")
                self._pool = ProcessPoolExecutor(1, fresh, _prepare, (self._niceness,))
            try:
                return await asyncio.get_running_loop().run_in_executor(self._pool, work)
            except BrokenExecutor:
                self._pool = None
                raise PaidanError(KILLED) from None
