"""What a member of a consumer group needs, and aiokafka overlooks or keeps to itself."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.structs import OffsetAndMetadata

from worker.kafka.patches.requests import DescribeTopic, FetchStableOffsets, MetadataV10, Uuid

MOVED = (errors.NotCoordinatorForGroupError, errors.GroupCoordinatorNotAvailableError)
UNSTABLE_OFFSET_COMMIT = 88

Membership = tuple[int, str]  # the group's generation, and the member's id

_send = GroupCoordinator._send_req


def apply() -> None:
    GroupCoordinator._send_req = _send_and_check


async def _send_and_check(coordinator: Any, request: Any) -> Any:
    """Keeps aiokafka from taking "ask again later" for "this group has committed nothing".

    A broker that is still loading its groups, or no longer coordinates one, answers a request for offsets
    with one error for the whole group. aiokafka overlooks it, and would start again at the oldest message.
    """
    response = await _send(coordinator, request)
    if request.API_KEY == FetchStableOffsets.API_KEY and (code := getattr(response, "error_code", 0)):
        error = errors.for_code(code)()
        if isinstance(error, MOVED):
            coordinator.coordinator_dead()
        raise error  # aiokafka asks again if it is retriable
    return response


async def wait_for_open_commits(consumer: AIOKafkaConsumer) -> None:
    """A partition's last owner may yet commit its transaction, so the next must not start before it ends.

    Raises NotImplementedError if the broker is too old.
    """
    coordinator = consumer._coordinator
    coordinator._do_fetch_commit_offsets = partial(_stable_commits, coordinator)
    await coordinator.ensure_coordinator_known()
    await _stable_commits(coordinator, [])


async def _stable_commits(
    coordinator: Any, partitions: Sequence[TopicPartition]
) -> dict[TopicPartition, OffsetAndMetadata]:
    topics = {each.topic for each in partitions}
    wanted = [(topic, [each.partition for each in partitions if each.topic == topic]) for topic in topics]
    response = await coordinator._send_req(FetchStableOffsets(coordinator.group_id, wanted))
    commits = {}
    for topic, answers in response.topics:
        for partition, offset, _, note, code in answers:
            if code == UNSTABLE_OFFSET_COMMIT:
                raise errors.GroupLoadInProgressError()  # of the errors that aiokafka retries, the nearest
            if code:
                raise errors.for_code(code)()
            if offset >= 0:
                commits[TopicPartition(topic, partition)] = OffsetAndMetadata(offset, note)
    return commits


def membership(consumer: AIOKafkaConsumer) -> Membership:
    return consumer._coordinator.generation, consumer._coordinator.member_id


def position(consumer: AIOKafkaConsumer, partition: TopicPartition) -> int | None:
    """The public method would wait until it is known."""
    state = consumer._subscription.subscription.assignment.state_value(partition)
    return state.position if state.has_valid_position else None


def fetched_partitions(consumer: AIOKafkaConsumer) -> list[TopicPartition]:
    """Those whose records have arrived, and wait their turn to be handed out."""
    return list(consumer._fetcher._records)


async def topic_id(consumer: AIOKafkaConsumer, topic: str) -> str | None:
    """None if there is no such topic, and empty before Kafka 2.8.

    It asks the group's coordinator, since that is who forgets the commits of a deleted topic.
    """
    await consumer._coordinator.ensure_coordinator_known()
    response = await consumer._coordinator._send_req(DescribeTopic(topic))
    ((code, _, id, *_),) = response.topics
    if code == errors.UnknownTopicOrPartitionError.errno:
        return None
    if code:
        raise errors.for_code(code)()
    return Uuid.encode(id).hex() if isinstance(response, MetadataV10.RESPONSE_TYPE) else ""
