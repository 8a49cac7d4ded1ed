"""Input records for tests, and what came of them."""

import json
from functools import cache

from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from scripts.audit import read_topics
from scripts.deployment import wait_for
from training.reading import read_rows
from worker.cli.demo import SAMPLE


@cache
def samples():
    return [row.message for file in sorted(SAMPLE.glob("*.jsonl")) for row in read_rows(file)]


def record(id, text="公交车半小时不来一趟", **fields):
    return id, json.dumps({"id": id, "text": text, **fields}, ensure_ascii=False).encode()


def traffic(count, prefix="m"):
    """Sample messages by id, from every department."""
    chosen = (samples()[number * 37 % len(samples())] for number in range(count))
    return dict(record(f"{prefix}{number}", m.text, title=m.title) for number, m in enumerate(chosen))


def contents(city, *topics):
    return list(read_topics(city.bootstrap, topics))


def routed(city, *topics):
    """(topic, routed record) pairs, from those topics or from all but the dead letters."""
    topics = topics or city.stream.output_topics[:-1]
    return [(each.topic(), json.loads(each.value())) for each in contents(city, *topics)]


def set_topic(city, topic, settings):
    change = AlterConfigOpType.SET
    entries = [
        ConfigEntry(name, str(value), incremental_operation=change) for name, value in settings.items()
    ]
    request = [ConfigResource("topic", topic, incremental_configs=entries)]
    admin = AdminClient(city.client)
    next(iter(admin.incremental_alter_configs(request).values())).result()
    wait_for(lambda: all(topic_settings(city, topic)[n] == str(v) for n, v in settings.items()), "the change")


def topic_settings(city, topic):
    admin = AdminClient(city.client)
    (answer,) = admin.describe_configs([ConfigResource("topic", topic)]).values()
    return {name: entry.value for name, entry in answer.result().items()}


def route_all(city, *program, **env):
    """Runs one worker until nothing waits, and returns it, stopped."""
    worker = city.start_worker(*program, **env)
    city.wait_until_drained()
    assert worker.stop() == 0, worker.output
    return worker
