"""Watches the workers from outside, and afterwards compares their health with what really happened."""

import time
from collections.abc import Callable, Sequence
from http.client import HTTPConnection
from statistics import median
from threading import Event

import numpy as np
import psutil

from benchmarks.soak.traffic import PARTITIONS
from scripts.deployment import WorkerProcess

Span = tuple[float, float]


def follow_memory(worker: WorkerProcess, over: Event) -> list[float]:
    """Its megabytes in each tenth of the run."""
    process, sizes = psutil.Process(worker.pid), []
    while not over.wait(1):
        sizes.append(process.memory_info().rss / 2**20)
    return [median(tenth) for tenth in np.array_split(sizes, 10)]


def follow_health(workers: Callable[[], Sequence[WorkerProcess]], over: Event) -> list[float]:
    """The times at which every worker that has begun to serve /healthz answered 200."""
    green, ports = [], {}
    while not over.wait(1):
        asked, present = time.time(), workers()
        for worker in present:
            if worker not in ports and (events := worker.events("monitoring")):
                ports[worker] = events[0]["port"]
        if all(_is_healthy(ports[worker]) for worker in present if worker in ports):
            green.append(asked)
    return green


def _is_healthy(port: int) -> bool:
    try:
        connection = HTTPConnection("127.0.0.1", port, timeout=5)  # as the container's health check allows
        connection.request("GET", "/healthz")
        with connection.getresponse() as response:
            return response.status == 200
    except OSError:
        return False


def pauses(accepted: np.ndarray, published: np.ndarray) -> list[Span]:
    """When a message was the next of its partition, and waited over a second. Overlaps are not merged."""
    next_since = accepted.copy()
    next_since[PARTITIONS:] = np.fmax(accepted[PARTITIONS:], published[:-PARTITIONS])
    long = published - next_since > 1
    return sorted(zip(next_since[long].tolist(), published[long].tolist(), strict=True))


def stalls(paused: Sequence[Span], allowed: float) -> list[Span]:
    """The stretches in which some partition had waited for longer than is allowed."""
    found: list[Span] = []
    for start, end in paused:
        if end - start <= allowed:
            continue
        if found and start + allowed <= found[-1][1]:
            found[-1] = (found[-1][0], max(end, found[-1][1]))
        else:
            found.append((start + allowed, end))
    return found
