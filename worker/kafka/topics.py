"""The topics that a config needs: creating them, and checking that they will keep what they are given."""

import asyncio
import logging
from collections.abc import Iterable

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, for_code

from schemas.config import Config
from schemas.config.stream import Stream
from schemas.errors import PaidanError
from worker.kafka.clients import deadline, open_admin, retried
from worker.kafka.errors import Interrupted

log = logging.getLogger(__name__)

KEEP_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
COMPACT = {"cleanup.policy": "compact"}
COMPACT_DAILY = {"max.compaction.lag.ms": "86400000"}  # or a forgotten message could stay for months
ROOM_FOR_BUCKETS = {"max.message.bytes": str(2**22)}  # the ledger's records do not depend on max_bytes
NEVER_COMPACT = {"cleanup.policy": "delete"}  # compaction would keep one message for each key


def safe_settings(stream: Stream) -> dict[str, dict[str, str]]:
    """The stream's topics, each with the settings without which Kafka would delete unanswered messages."""
    topics = dict.fromkeys([stream.topic, *stream.output_topics], NEVER_COMPACT)
    if stream.status_topic:
        topics[stream.status_topic] = {}
    if not stream.shadow:
        topics[stream.corrections_topic] = topics[stream.replayed_topic] = COMPACT
        topics[stream.ledger_topic] = COMPACT
        topics[stream.review_topic] = topics[stream.dead_topic] = KEEP_FOR_EVER
    return topics


async def partitions_of(admin: AIOKafkaAdminClient, topics: Iterable[str]) -> list[TopicPartition]:
    topics = list(dict.fromkeys(topics))
    described = await retried(lambda: admin.describe_topics(topics))
    found = {each["topic"]: each["partitions"] for each in described if not each["error_code"]}
    if missing := [topic for topic in topics if topic not in found]:
        raise Interrupted(  # it may be in the middle of being made again
            f"Kafka lacks these topics, or hides them from this user: {', '.join(missing)}. "
            "Create them with `paidan init --create-topics`."
        )
    return [TopicPartition(topic, index) for topic in topics for index in range(len(found[topic]))]


async def create_topics(config: Config, partitions: int = 6, replicas: int | None = None) -> list[str]:
    """Creates the missing topics and returns their names. Those that exist are left as they are."""
    wanted: dict[str, dict[str, str]] = {}
    for stream in config.streams.values():
        room = {"max.message.bytes": str(2 * stream.max_bytes + 2**16)}  # outputs are larger than inputs
        for topic, settings in safe_settings(stream).items():
            wanted[topic] = settings if topic == stream.topic else settings | room
        if not stream.shadow:
            wanted[stream.corrections_topic] |= COMPACT_DAILY
            wanted[stream.ledger_topic] |= ROOM_FOR_BUCKETS
    counts = dict.fromkeys(wanted, partitions) | {each.ledger_topic: 1 for each in config.streams.values()}
    async with open_admin(config.kafka) as admin, deadline(config.kafka, "creating topics"):
        missing = sorted(wanted.keys() - set(await retried(admin.list_topics)))
        if not missing:
            return []
        replicas = replicas or min(3, len((await retried(admin.describe_cluster))["brokers"]))
        durable = {"min.insync.replicas": str(max(1, replicas - 1))}
        response = await admin.create_topics(
            [NewTopic(name, counts[name], replicas, topic_configs=wanted[name] | durable) for name in missing]
        )
        for name, code, reason in response.topic_errors:
            if code and for_code(code) is not TopicAlreadyExistsError:
                raise PaidanError(f"Kafka would not create {name}: {reason or for_code(code).__name__}")
        while not set(await retried(admin.list_topics)).issuperset(missing):  # noqa: ASYNC110
            await asyncio.sleep(0.05)  # brokers hear of a new topic a moment after the controller
    return missing


async def check_topics(config: Config) -> None:
    async with open_admin(config.kafka) as admin, deadline(config.kafka, "checking the topics"):
        for stream in config.streams.values():
            settings = safe_settings(stream)
            unused = {stream.replayed_topic}  # by the worker itself
            await partitions_of(admin, sorted(settings.keys() - unused))
            del settings[stream.topic]  # what the portal's topic keeps is the portal's to decide
            if not stream.allow_expiry:
                await _check_retention(admin, settings)


async def _check_retention(admin: AIOKafkaAdminClient, wanted: dict[str, dict[str, str]]) -> None:
    topics = [ConfigResource(ConfigResourceType.TOPIC, topic) for topic in wanted]
    (response,) = await retried(lambda: admin.describe_configs(topics))
    wrong, unchecked = [], []
    for code, _, _, topic, entries in response.resources:
        actual = {name: value for name, value, *_ in entries}
        if code:
            unchecked.append(topic)
        elif fixes := [f"{name}={value}" for name, value in wanted[topic].items() if actual[name] != value]:
            wrong.append(f"{','.join(fixes)} on {topic}")
    if unchecked:
        log.warning("retention not checked: no such topic, or no right to", extra={"topics": unchecked})
    if wrong:
        raise PaidanError(
            f"Kafka could delete messages that nobody has answered. Set {'; '.join(wrong)} "
            "with `kafka-configs.sh --alter --add-config`, or accept that with allow_expiry = true."
        )
