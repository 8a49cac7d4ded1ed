"""Those around the worker: a portal that sends messages, and departments that correct some."""

import time
from contextlib import closing
from threading import Event

import numpy as np
from confluent_kafka import OFFSET_BEGINNING, Consumer, Message, TopicPartition

from schemas.corrections import correct, decode_routed
from schemas.records import encode
from scripts.deployment import Deployment
from training.reading import read_rows
from worker.cli.demo import SAMPLE

FILES = sorted(SAMPLE.glob("*.jsonl"))
PARTITIONS, OUTPUT_PARTITIONS = 6, 2
TOPIC_LIMIT = 200_000
BLANK_EVERY, OVERSIZE_EVERY = 1000, 20_000
CORRECT_EVERY, CORRECT_TWICE_EVERY = 200, 800
QUICK_FAILOVER = {"socket.timeout.ms": 8000, "topic.metadata.refresh.interval.ms": 2000, "log_level": 0}


def expected_cause(number: int) -> str | None:
    return "no_text" if number % BLANK_EVERY == 1 else "rejected" if number % OVERSIZE_EVERY == 2 else None


def expected_revision(number: int) -> int:
    return 2 if number % CORRECT_TWICE_EVERY == 0 else 1 if number % CORRECT_EVERY == 0 else 0


def portal(city: Deployment, count: int, seconds: float, over: Event) -> np.ndarray:
    """Sends evenly paced messages, some blank and some too large. Returns when Kafka accepted each."""
    messages = [row.message for file in FILES for row in read_rows(file)]
    accepted, started = np.full(count, np.nan), time.monotonic()

    def note(error: object, record: Message) -> None:
        accepted[int(record.key())] = np.nan if error else time.time()

    producer = city.producer(QUICK_FAILOVER | {"on_delivery": note, "queue.buffering.max.messages": 0})
    for number in range(count):
        if number % 100 == 0:
            producer.poll(0)
            if over.wait(started + seconds * number / count - time.monotonic()):
                return accepted
        message, cause = messages[number % len(messages)], expected_cause(number)
        fields = {"id": str(number)}
        if cause != "no_text":
            fields |= {"title": message.title, "text": f"{message.text}{number}"}
        if cause == "rejected":
            fields["attachment"] = "x" * TOPIC_LIMIT
        producer.produce(city.stream.topic, encode(fields), str(number), number % PARTITIONS)
    if producer.flush(300) or np.isnan(accepted).any():
        raise RuntimeError("Kafka did not take every message")
    return accepted


def departments(city: Deployment, count: int, over: Event) -> dict[str, str]:
    """Moves some messages to another label, and some of those on again. Returns the last label of each."""
    labels, topics = sorted(city.stream.routes), [*city.stream.department_topics, city.stream.review_topic]
    due, sent, given = sum(map(expected_revision, range(count))), set(), {}
    producer = city.producer(QUICK_FAILOVER)
    settings = city.client | QUICK_FAILOVER | {"group.id": "departments", "enable.auto.commit": False}
    with closing(Consumer(settings)) as consumer:
        places = [(topic, partition) for topic in topics for partition in range(OUTPUT_PARTITIONS)]
        consumer.assign([TopicPartition(*place, OFFSET_BEGINNING) for place in places])
        while len(sent) < due and not over.is_set():
            for record in consumer.consume(1000, timeout=0.2):
                if record.error() or not (last := expected_revision(int(record.key()))):
                    continue
                routed = decode_routed(record.value())
                if routed.revision < last and not routed.withdrawn:
                    given[routed.id] = labels[(labels.index(routed.label) + 1) % len(labels)]
                    correction = correct(routed, "soak", given[routed.id])
                    producer.produce(city.stream.corrections_topic, encode(correction), routed.id)
                    sent.add((routed.id, routed.revision))
            producer.poll(0)
    producer.flush(300)
    return given
