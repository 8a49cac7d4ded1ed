"""A stream that goes live after shadow mode, or under a new name, starts where the earlier one stopped."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import CommitFailedError, IncompatibleBrokerVersion
from aiokafka.structs import OffsetAndMetadata

from schemas.config import Config, Kafka
from schemas.errors import PaidanError
from worker.kafka.clients import deadline, open_admin, open_consumer, retried
from worker.kafka.lag import count_members, read_commits
from worker.kafka.topics import partitions_of

log = logging.getLogger(__name__)

VERSION = re.compile(r"\d{8}-[0-9a-f]{6}")  # what a worker notes in its commits, whatever its group is called

Commits = Mapping[TopicPartition, OffsetAndMetadata]


async def take_over(config: Config) -> None:
    """Before any group is joined. With no predecessor, a stream starts at the oldest message."""
    kafka = config.kafka
    async with open_admin(kafka) as admin, deadline(kafka, "looking for earlier groups"):
        try:
            groups = sorted(group for group, *_ in await retried(admin.list_consumer_groups))
        except IncompatibleBrokerVersion:  # the demo's embedded broker, which has no past
            return
        for name, stream in config.streams.items():
            if stream.shadow:
                continue
            corrections = config.corrections_group(name)
            # One that has been live can lose its commits too: with its input, or after a week. What a shadow
            # read meanwhile was never dispatched.
            was_live = corrections in groups
            others = [each for each in groups if not (was_live and each.endswith(".shadow"))]
            await _take_over(admin, kafka, others, config.group(name), stream.topic)
            await _take_over(admin, kafka, others, corrections, stream.corrections_topic)


async def _take_over(
    admin: AIOKafkaAdminClient, kafka: Kafka, groups: list[str], group: str, topic: str
) -> None:
    partitions = await partitions_of(admin, [topic])
    our_name = re.compile(rf"{re.escape(kafka.group)}\.[\w-]+(\.shadow|\.corrections)?")
    ours = [each for each in groups if our_name.fullmatch(each) and each != group]
    # The others first: read later, one that is still running beside this group would seem to be ahead.
    earlier = await _that_have_read(admin, ours, partitions)
    live = {each: commits for each, commits in earlier.items() if not each.endswith(".shadow")}

    if own := await read_commits(admin, group, partitions):
        if ahead := [each for each, commits in live.items() if _is_ahead(commits, own)]:
            raise PaidanError(
                f"The group {ahead[0]} has got further in {topic} than {group}, which would dispatch those "
                f"messages again. With `kafka-consumer-groups.sh --delete`, delete {group} to go on from "
                f"there, or {ahead[0]} to dispatch them again."
            )
    elif running := [each for each in live if await count_members(admin, each)]:
        raise PaidanError(
            f"The group {running[0]} is still dispatching {topic}. Stop its workers, and {group} will go on "
            "from where they stopped."
        )
    elif predecessors := live or earlier:  # what a shadow read beyond a live stream was never dispatched
        await _commit(kafka, group, _furthest(list(predecessors.values())))
        log.info("going on from an earlier group", extra={"group": group, "earlier": list(predecessors)})
    else:
        _refuse_strangers(await _that_have_read(admin, groups, partitions), group, topic)
        # Now, or after a crash it would take over from a shadow that had started beside it.
        async with open_consumer(kafka) as reader:
            firsts = await retried(lambda: reader.beginning_offsets(partitions))
        await _commit(kafka, group, {each: OffsetAndMetadata(first, "") for each, first in firsts.items()})


def _refuse_strangers(readers: Mapping[str, Commits], group: str, topic: str) -> None:
    """Under another kafka.group, it may be this installation or a second one. Only the operator knows."""
    for other, commits in readers.items():
        if other != group and any(offset and VERSION.match(note or "") for offset, note in commits.values()):
            raise PaidanError(
                f"paidan has already read {topic} as the group {other}. Say where {group} is to start: "
                f"`kafka-consumer-groups.sh --group {group} --topic {topic} --reset-offsets --execute`, "
                "with --to-earliest, --to-latest or --to-datetime."
            )


async def _that_have_read(
    admin: AIOKafkaAdminClient, groups: list[str], partitions: list[TopicPartition]
) -> dict[str, Commits]:
    found = {group: await read_commits(admin, group, partitions) for group in groups}
    return {group: each for group, each in found.items() if each}


def _is_ahead(other: Commits, own: Commits) -> bool:
    return any(commit.offset > own[each].offset for each, commit in other.items() if each in own)


def _furthest(groups: list[Commits]) -> Commits:
    partitions = {partition for commits in groups for partition in commits}
    return {each: max(commits[each] for commits in groups if each in commits) for each in partitions}


async def _commit(kafka: Kafka, group: str, commits: Commits) -> None:
    async with open_consumer(kafka, group_id=group) as consumer:
        consumer.assign(list(commits))
        with suppress(CommitFailedError):  # another worker has done this, and has joined the group
            await consumer.commit(dict(commits))
