"""Accounts for every id: in = departments + review + dead letters.

It reads with librdkafka and the standard JSON parser, so it shares no client or decoder with the worker.
"""

import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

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
    lost: set[str]  # sent, and found nowhere
    strangers: set[str]  # found, and never sent
    scattered: set[str]  # found in more than one topic
    duplicates: int
    topics: dict[str, str]  # by id
    labels: dict[str, str]  # by id, for routed records
    causes: dict[str, str]  # by id, for dead letters

    @property
    def faults(self) -> dict[str, list[str]]:
        """A few ids of each kind that must not exist. Empty when all is accounted for."""
        kinds = {"lost": self.lost, "strangers": self.strangers, "scattered": self.scattered}
        return {kind: sorted(ids)[:10] for kind, ids in kinds.items() if ids}


def audit(bootstrap: str, topics: Iterable[str], sent: Iterable[str]) -> Audit:
    """`topics` is a stream's `output_topics`. Copies that rules make are not counted."""
    found = Audit(set(), set(), set(), 0, {}, {}, {})
    arrivals: Counter[str] = Counter()
    for record in read_topics(bootstrap, topics):
        headers = dict(record.headers() or ())
        if "paidan-cause" in headers:
            id = headers["paidan-id"].decode()
            found.causes[id] = headers["paidan-cause"].decode()
        elif (routed := json.loads(record.value())).get("copy"):
            continue
        else:
            id = routed["id"]
            found.labels[id] = routed["label"]
        arrivals[id] += 1
        if found.topics.setdefault(id, record.topic()) != record.topic():
            found.scattered.add(id)
    sent = set(sent)
    found.lost, found.strangers = sent - arrivals.keys(), arrivals.keys() - sent
    found.duplicates = arrivals.total() - len(arrivals)
    return found
