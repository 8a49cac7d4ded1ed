"""A department's consumer: it files each message once, however often Kafka delivers it.

python examples/department_consumer.py localhost:9092 dept.transport tickets.db
"""

import json
import sqlite3
import sys

from confluent_kafka import Consumer, KafkaException

TABLE = "CREATE TABLE IF NOT EXISTS tickets (stream, id, revision, record, PRIMARY KEY (stream, id))"
KEEP_HIGHEST_REVISION = """
    INSERT INTO tickets VALUES (?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET revision = excluded.revision, record = excluded.record
    WHERE excluded.revision > tickets.revision"""


def main(bootstrap: str, topic: str, database: str) -> None:
    tickets = sqlite3.connect(database)
    tickets.execute(TABLE)
    settings = {"group.id": f"{topic}.tickets", "auto.offset.reset": "earliest", "enable.auto.commit": False}
    consumer = Consumer({"bootstrap.servers": bootstrap, **settings})
    consumer.subscribe([topic])
    try:
        while True:
            if (delivery := consumer.poll(1)) is None:
                continue
            if delivery.error():
                raise KafkaException(delivery.error())
            text = delivery.value().decode()
            record = json.loads(text)
            with tickets:
                row = (record["stream"], record["id"], record["revision"], text)
                is_new = tickets.execute(KEEP_HIGHEST_REVISION, row).rowcount
            print("filed" if is_new else "duplicate", ascii(record["id"]), flush=True)
            consumer.commit(delivery)  # only once it is stored: a crash then repeats it, and never loses it
    finally:
        consumer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
