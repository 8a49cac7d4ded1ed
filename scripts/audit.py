"""Accounts for every id: in = departments + review + dead letters.

It reads with librdkafka and the standard JSON parser, so it shares no client or decoder with the worker.
"""

import json
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)


def read_topics(bootstrap: str, topics: Iterable[str]) -> Iterator[Message]:
    """Every committed record that the topics hold now. It waits for the end of any open transaction."""
    settings = {"bootstrap.servers": bootstrap, "group.id": "audit", "log_level": 2}
    with closing(Consumer(settings | {"isolation.level": "read_uncommitted"})) as measurer:
        known = measurer.list_topics(timeout=60).topics
        places = [(topic, partition) for topic in set(topics) for partition in known[topic].partitions]
        ends = measurer.offsets_for_times([TopicPartition(*each, OFFSET_END) for each in places], timeout=60)
    unread = {(end.topic, end.partition): end.offset for end in ends}
    reading = {"enable.auto.commit": False, "enable.partition.eof": True, "fetch.wait.max.ms": 20}
    with closing(Consumer(settings | reading)) as consumer:
        consumer.assign([TopicPartition(*place, OFFSET_BEGINNING) for place in unread])
        heard = time.monotonic()
        while unread:
            for record in consumer.consume(1000, timeout=0.05):
                if not (error := record.error()):
                    yield record
                elif error.code() != KafkaError._PARTITION_EOF:
                    raise KafkaException(error)
                elif record.offset() >= unread.get(place := (record.topic(), record.partition()), 0):
                    unread.pop(place, None)
                heard = time.monotonic()
            if time.monotonic() - heard > 60:
                raise TimeoutError(f"Kafka sent nothing for a minute from {sorted(unread)}")


@dataclass
class Audit:
    lost: set[str] = field(default_factory=set)  # sent, and now held by no topic, though not closed
    strangers: set[str] = field(default_factory=set)  # found, and never sent
    scattered: set[str] = field(default_factory=set)  # held by more than one topic
    duplicates: int = 0
    # By id:
    topics: dict[str, str] = field(default_factory=dict)  # where it was sent first
    times: dict[str, float] = field(default_factory=dict)  # and when
    labels: dict[str, str] = field(default_factory=dict)  # for routed records, after any corrections
    causes: dict[str, str] = field(default_factory=dict)  # for dead letters

    @property
    def faults(self) -> dict[str, list[str]]:
        """A few ids of each kind that must not exist. Empty when all is accounted for."""
        kinds = {"lost": self.lost, "strangers": self.strangers, "scattered": self.scattered}
        return {kind: sorted(ids)[:10] for kind, ids in kinds.items() if ids}


def audit(bootstrap: str, topics: Iterable[str], sent: Iterable[str]) -> Audit:
    """`topics` is a stream's `output_topics`. Copies that rules make are not counted.

    A topic holds a message unless the highest revision that it has is a withdrawal.
    """
    found, closed = Audit(), set()
    revisions: dict[tuple[str, str], dict[int, bool]] = defaultdict(dict)  # by id and topic: is it withdrawn?
    latest: dict[str, int] = {}
    for record in read_topics(bootstrap, topics):
        headers, topic = dict(record.headers() or ()), sys.intern(record.topic())
        if "paidan-copy-to" in headers:
            continue
        if "paidan-cause" in headers:
            routed = {"id": headers["paidan-id"].decode(), "revision": 0}
            found.causes[routed["id"]] = headers["paidan-cause"].decode()
        elif (routed := json.loads(record.value())).get("copy"):
            continue
        id, revision = routed["id"], routed["revision"]
        found.duplicates += revision in revisions[id, topic] if revision else id in found.topics
        revisions[id, topic][revision] = routed.get("withdrawn", False)
        if not revision and id not in found.topics:
            found.topics[id], found.times[id] = topic, record.timestamp()[1] / 1000
        if "label" in routed and revision >= latest.get(id, 0):
            found.labels[id], latest[id] = routed["label"], revision
        if routed.get("closed"):
            closed.add(id)
    holders = Counter(id for (id, _), withdrawn in revisions.items() if not withdrawn[max(withdrawn)])
    sent = set(sent)
    found.lost, found.strangers = sent - holders.keys() - closed, found.topics.keys() - sent
    found.scattered = {id for id, count in holders.items() if count > 1}
    return found
