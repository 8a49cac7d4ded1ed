"""Watches the workers from outside, and afterwards compares their health with what really happened."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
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
    with suppress(psutil.NoSuchProcess):  # an unasked exit, which must not cost the audit
        while not over.wait(1):
            sizes.append(process.memory_info().rss / 2**20)
    return [median(tenth) for tenth in np.array_split(sizes, 10)]


def follow_health(workers: Callable[[], Sequence[WorkerProcess]], over: Event) -> list[Span]:
    """The spans in which every worker that had begun to serve /healthz answered 200 each second."""
    green, ports, green_at = [], {}, None
    while not over.wait(1):
        asked, present = time.time(), workers()
        for worker in present:
            if worker not in ports and (events := worker.events("monitoring")):
                ports[worker] = events[0]["port"]
        if all(_is_healthy(ports[worker]) for worker in present if worker in ports):
            green.append((green_at or asked, asked))
            green_at = asked
        else:
            green_at = None
    return merged(green)


def _is_healthy(port: int) -> bool:
    try:
        connection = HTTPConnection("127.0.0.1", port, timeout=5)  # as the container's health check allows
        connection.request("GET", "/healthz")
        with connection.getresponse() as response:
            return response.status == 200
    except OSError:
        return False


def pauses(accepted: np.ndarray, published: np.ndarray) -> list[Span]:
    """When a message was the next of its partition, and waited over a second."""
    next_since = accepted.copy()
    next_since[PARTITIONS:] = np.fmax(accepted[PARTITIONS:], published[:-PARTITIONS])
    long = published - next_since > 1
    return list(zip(next_since[long].tolist(), published[long].tolist(), strict=True))


def merged(spans: Sequence[Span]) -> list[Span]:
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and start <= found[-1][1]:
            found[-1] = (found[-1][0], max(end, found[-1][1]))
        else:
            found.append((start, end))
    return found


def overlaps(some: Sequence[Span], others: Sequence[Span]) -> list[Span]:
    shared = [(max(one[0], other[0]), min(one[1], other[1])) for one in some for other in others]
    return [(start, end) for start, end in shared if start < end]


def longer_than(seconds: float, spans: Sequence[Span]) -> list[Span]:
    """Those of several partitions at once count as one."""
    return merged([(start, end) for start, end in spans if end - start > seconds])


def longest(spans: Sequence[Span]) -> float:
    return round(max((end - start for start, end in spans), default=0), 1)
