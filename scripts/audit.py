"""Accounts for every id: in = departments + review + dead letters.

It reads with librdkafka and the standard JSON parser, so it shares no client or decoder with the worker.
"""

import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Message, TopicPartition


def read_topics(bootstrap: str, topics: Iterable[str]) -> Iterator[Message]:
    """Every committed record that the topics hold now."""
    settings = {"group.id": "audit", "enable.auto.commit": False, "enable.partition.eof": True}
    consumer = Consumer({"bootstrap.servers": bootstrap, "fetch.wait.max.ms": 20, "log_level": 2, **settings})
    try:
        known = consumer.list_topics(timeout=60).topics
        unread = {(topic, partition) for topic in topics for partition in known[topic].partitions}
        consumer.assign([TopicPartition(*place, OFFSET_BEGINNING) for place in unread])
        heard = time.monotonic()
        while unread:
            for record in consumer.consume(1000, timeout=0.05):
                if not (error := record.error()):
                    yield record
                elif error.code() == KafkaError._PARTITION_EOF:
                    unread.discard((record.topic(), record.partition()))
                else:
                    raise KafkaException(error)
                heard = time.monotonic()
            if time.monotonic() - heard > 60:
                raise TimeoutError(f"Kafka sent nothing for a minute from {sorted(unread)}")
    finally:
        consumer.close()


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
