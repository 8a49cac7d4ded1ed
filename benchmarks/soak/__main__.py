"""Sends messages and corrections through three brokers while things fail at random, then audits every id.

    python -m benchmarks.soak [--messages 1000000] [--faults 100] [--minutes 16] [--seed 0]

One worker is never killed, so that its memory can be followed from start to end. The exit status is 1 if
anything is lost, repeated or held twice, if every /healthz answers 200 through a stall, if a worker exits
unasked, or if that memory grows.
"""

import argparse
import json
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from statistics import median
from threading import Event
from typing import Any

import numpy as np
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.soak import traffic, watching
from benchmarks.soak.faults import Faults
from scripts.audit import read_topics
from scripts.cluster import Cluster
from scripts.deployment import Deployment
from training.train import train
from worker.cli.demo import TARGET_ACCURACY

ALLOWED_GROWTH = 0.1
SESSION_SECONDS, STALL_SECONDS = 6, 10
# A partition whose worker dies is nobody's for a session and a rebalance. The next may have just started.
NOTICE_SECONDS = SESSION_SECONDS + STALL_SECONDS + 4
KAFKAS_DEFAULTS = {"broker.session.timeout.ms": 9000, "broker.heartbeat.interval.ms": 2000}
JVM = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")


def prepare(city: Deployment, transactions: bool) -> None:
    city.table["kafka"] |= {"session_seconds": SESSION_SECONDS, "transactions": transactions}
    city.table["monitor"] |= {"stall_seconds": STALL_SECONDS, "interval_seconds": 2}
    city.settings["status"] = True
    city.save()
    admin, settings = AdminClient(city.client), {"max.message.bytes": traffic.TOPIC_LIMIT, "retention.ms": -1}
    small = [
        NewTopic(each, traffic.OUTPUT_PARTITIONS, 3, config=settings) for each in city.stream.output_topics
    ]
    for answer in admin.create_topics(small).values():
        answer.result()
    city.create(traffic.PARTITIONS)


def soak(city: Deployment, cluster: Cluster, given: argparse.Namespace) -> dict[str, Any]:
    count, seconds = given.messages, given.minutes * 60
    trouble, over = Faults(city, cluster, given.seed), Event()
    trouble.at_work()
    started = time.monotonic()
    with ThreadPoolExecutor(4) as threads:
        memory = threads.submit(watching.follow_memory, trouble.survivor, over)
        health = threads.submit(watching.follow_health, lambda: [trouble.survivor, *trouble.others], over)
        sending = threads.submit(traffic.portal, city, count, seconds, over)
        correcting = threads.submit(traffic.departments, city, count, over)
        try:
            inflicted = trouble.inflict(given.faults, seconds, given.only)
            accepted = sending.result()
            city.wait_until_drained(seconds=seconds + 300)
            corrected = correcting.result(timeout=300)
            city.wait_until_corrected()
        finally:
            over.set()
    elapsed = time.monotonic() - started
    trouble.at_work()
    for worker in (trouble.survivor, *trouble.others):
        trouble.end(worker, signal.SIGTERM)
    tenths = memory.result()
    return {
        "messages": count,
        "corrections": sum(map(traffic.expected_revision, range(count))),
        "seconds": round(elapsed),
        "faults": inflicted.total(),
        "faults_by_kind": inflicted,
        **account(city, accepted, corrected, health.result()),
        "unasked_exits": trouble.unasked_exits,
        "megabytes_by_tenth": " ".join(f"{each:.0f}" for each in tenths),
        "memory_growth": round(median(tenths[7:]) / median(tenths[2:5]) - 1, 3),  # the first fifth is warm-up
    }


def account(
    city: Deployment, accepted: np.ndarray, corrected: dict[str, str], green: list[watching.Span]
) -> dict[str, Any]:
    numbers = range(len(accepted))
    found = city.audit(map(str, numbers))
    causes = {str(number): cause for number in numbers if (cause := traffic.expected_cause(number))}
    statuses = Counter(int(each.key()) for each in read_topics(city.bootstrap, [city.stream.status_topic]))
    paused = watching.pauses(accepted, np.array([found.times.get(str(each), np.nan) for each in numbers]))
    looked_healthy = watching.overlaps(paused, green)
    unnoticed = watching.longer_than(NOTICE_SECONDS, looked_healthy)
    return {
        "dead_letters": Counter(found.causes.values()),
        "stalls": len(watching.longer_than(NOTICE_SECONDS, paused)),
        "longest_pause_seconds": watching.longest(paused),
        "longest_green_in_a_pause_seconds": watching.longest(looked_healthy),
        "wrong": {
            "lost": len(found.lost),
            "duplicates": found.duplicates,
            "two_holders": len(found.scattered),
            "never_sent": len(found.strangers),
            "corrections_not_carried_out": sum(found.labels.get(id) != to for id, to in corrected.items()),
            "dead_letters": len(found.causes.items() ^ causes.items()),
            "statuses": sum(statuses[each] != 1 + traffic.expected_revision(each) for each in numbers),
            "green_through_a_stall": len(unnoticed),
        },
        "examples": found.faults,
        "green_through_a_stall_from": [time.strftime("%X", time.localtime(start)) for start, _ in unnoticed],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--minutes", type=float, default=16)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", metavar="KIND", help='one kind of fault, such as "broker frozen"')
    parser.add_argument(
        "--at-least-once", action="store_true", help="without transactions, so it should fail"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="an empty folder for the logs and the data")
    given = parser.parse_args()
    with nullcontext(given.keep) if given.keep else tempfile.TemporaryDirectory(prefix="paidan-") as scratch:
        folder = Path(scratch)
        for seed in (0, 1):  # two versions, which send different messages to review
            train(traffic.FILES, folder / "model", "fast", seed=seed, target_accuracy=TARGET_ACCURACY)
        with (
            Cluster(folder, KAFKAS_DEFAULTS, JVM) as cluster,
            Deployment(cluster.address, folder, folder / "model") as city,
        ):
            prepare(city, transactions=not given.at_least_once)
            report = soak(city, cluster, given)
    print(json.dumps(report, indent=2))
    failed = any(report["wrong"].values()) or report["unasked_exits"]
    return 1 if failed or report["memory_growth"] >= ALLOWED_GROWTH else 0


if __name__ == "__main__":
    sys.exit(main())
