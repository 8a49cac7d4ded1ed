"""A department's consumer: it files each message once, however often Kafka delivers it.

A withdrawal replaces its message, and is kept so that a late repeat cannot bring the message back.
The view `open_tickets` is what the department has to answer.

python examples/department_consumer.py localhost:9092 dept.transport tickets.db
"""

import json
import sqlite3
import sys

from confluent_kafka import Consumer, KafkaException

TABLE = "CREATE TABLE IF NOT EXISTS tickets (stream, id, revision, record, PRIMARY KEY (stream, id))"
OPEN_TICKETS = """
    CREATE VIEW IF NOT EXISTS open_tickets AS
    SELECT * FROM tickets WHERE json_extract(record, '$.withdrawn') IS NOT TRUE"""
KEEP_HIGHEST_REVISION = """
    INSERT INTO tickets VALUES (?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET revision = excluded.revision, record = excluded.record
    WHERE excluded.revision > tickets.revision"""


def main(bootstrap: str, topic: str, database: str) -> None:
    tickets = sqlite3.connect(database)
    tickets.execute(TABLE)
    tickets.execute(OPEN_TICKETS)
    settings = {"group.id": f"{topic}.tickets", "auto.offset.reset": "earliest", "enable.auto.commit": False}
    settings["isolation.level"] = "read_committed"  # the default here, but not in Java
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
            news = "withdrawn" if record.get("withdrawn") else "filed"
            print(news if is_new else "duplicate", ascii(record["id"]), flush=True)
            consumer.commit(delivery)  # only once it is stored: a crash then repeats it, and never loses it
    finally:
        consumer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
