"""Prometheus metrics. Label values come from the config and the model, never from a message."""

import collections
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import get_args

from prometheus_client import Counter, Gauge, Histogram

from schemas.envelopes import Skipped
from schemas.message import Decision, ReviewReason
from schemas.records import BadRecord, Cause
from worker.stream.deliveries import Delivery, outcome_of

BY_ROUTING = "routing"  # the reason for a review that the model did not ask for

MESSAGES = Counter("paidan_messages", "Messages published", ["stream", "outcome", "label"])
DEAD_LETTERS = Counter("paidan_dead_letters", "Dead letters published", ["stream", "cause"])
SKIPPED = Counter("paidan_skipped", "Deletes, and records that hold no message", ["stream", "reason"])
REVIEWS = Counter("paidan_reviews", "Messages published for review", ["stream", "reason"])
DECISIONS = Counter("paidan_decisions", "The model's decisions, before rules", ["stream", "decided_by"])
LAG = Gauge("paidan_lag", "Uncommitted offsets in this worker's partitions", ["stream"])
OLDEST = Gauge("paidan_oldest_waiting_seconds", "Age of the oldest uncommitted message", ["stream"])
EXPIRED = Gauge("paidan_expired_offsets", "Offsets that Kafka deleted before they were read", ["stream"])
MODEL = Gauge("paidan_model_info", "The version being served", ["stream", "version", "runtime"])
MODEL_REFUSED = Gauge("paidan_model_refused", "1 while the current version cannot be served", ["stream"])
CORRECTIONS = Counter("paidan_corrections", "Corrections read, by what was done", ["stream", "action"])
UNKNOWN_LABELS = Counter("paidan_unknown_labels", "Corrections to a label with no route", ["stream"])
BATCH_SIZE = Histogram(
    "paidan_batch_size", "Records in a batch", ["stream"], buckets=[4**n for n in range(7)]
)
STAGE_SECONDS = Histogram(
    "paidan_stage_seconds",
    "Time that a batch spends in a stage",
    ["stream", "stage"],
    buckets=[0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 60],
)


@contextmanager
def model_in_use(stream: str, version: str, runtime: str) -> Iterator[None]:
    MODEL.labels(stream, version, runtime).set(1)
    EXPIRED.labels(stream)
    for cause in get_args(Cause):
        DEAD_LETTERS.labels(stream, cause)  # increase() misses the first count of a series that was absent
    for reason in (*get_args(ReviewReason), BY_ROUTING):
        REVIEWS.labels(stream, reason)
    for reason in get_args(Skipped):
        SKIPPED.labels(stream, reason)
    yield
    MODEL.remove(stream, version, runtime)


def count_decisions(stream: str, decisions: Sequence[Decision | BadRecord]) -> None:
    deciders = collections.Counter(each.decided_by for each in decisions if isinstance(each, Decision))
    for decided_by, count in deciders.items():
        DECISIONS.labels(stream, decided_by).inc(count)


def count_outcomes(stream: str, delivered: Sequence[Delivery]) -> None:
    tally = collections.Counter(
        (outcome_of(routed), routed.label, routed.review_reason)
        if (routed := each.routed)
        else (outcome_of(None), "", None)
        for each in delivered
        if not each.is_copy
    )
    for each in delivered:
        if each.cause:
            DEAD_LETTERS.labels(stream, each.cause).inc()
    for (outcome, label, reason), count in tally.items():
        MESSAGES.labels(stream, outcome, label).inc(count)
        if outcome == "review":
            REVIEWS.labels(stream, reason or BY_ROUTING).inc(count)
