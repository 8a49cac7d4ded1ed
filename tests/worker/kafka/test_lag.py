import asyncio
from unittest.mock import AsyncMock

from aiokafka import TopicPartition
from aiokafka.errors import KafkaTimeoutError, NodeNotReadyError
from aiokafka.structs import OffsetAndMetadata

from worker.kafka.lag import read_backlog


def test_lag_is_measured_through_each_stage_of_a_brokers_restart():
    """A real broker gives the empty answer only for the moment in which it loads its groups."""
    partition, admin, reader = TopicPartition("in", 0), AsyncMock(), AsyncMock()
    reader.beginning_offsets.side_effect = [KafkaTimeoutError(), *[{partition: 0}] * 3]
    commits = {partition: OffsetAndMetadata(7, "v1")}
    admin.list_consumer_group_offsets.side_effect = [NodeNotReadyError(), {}, commits]
    reader.end_offsets.return_value = {partition: 10}
    backlog = asyncio.run(read_backlog(admin, reader, "group", [partition]))
    assert (backlog.lag, backlog.versions) == (3, ["v1"])
