"""Gives a message another label, as a department's own system would.

It reads routed records as `paidan tail --json` prints them, and sends a correction for each.

paidan tail --from-start --no-follow --json | grep ID | python send_correction.py localhost:9092 LABEL NAME
"""

import json
import sys

from confluent_kafka import KafkaException, Producer


def raise_if_failed(error: object, _: object) -> None:
    if error:
        raise KafkaException(error)


def main(bootstrap: str, label: str, by: str) -> None:
    producer = Producer({"bootstrap.servers": bootstrap, "delivery.timeout.ms": 30_000})
    for line in sys.stdin.buffer:
        record = json.loads(line)["value"]
        changes = {
            "revision": record["revision"] + 1,
            "label": label,
            "previous_label": record["label"],
            "by": by,
        }
        topic = f"{record['source']['topic']}.corrections"
        producer.produce(topic, json.dumps(record | changes), key=record["id"], on_delivery=raise_if_failed)
        producer.flush()
        print(f"Corrected {record['id']} from {record['label']} to {label}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
