"""Three requests in versions that aiokafka lacks. See https://kafka.apache.org/protocol."""

from io import BytesIO
from typing import Any

from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.metadata import MetadataRequest_v4
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    TaggedFields,
)

Text = CompactString("utf-8")
Numbers = CompactArray(Int32)
Uuid = Schema(("high", Int64), ("low", Int64))


class Fields(Schema):  # type: ignore[misc]
    """In these versions, each structure ends with optional fields. None is needed here."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(*fields.items())

    def encode(self, item: Any) -> bytes:
        return super().encode(item) + TaggedFields.encode({})

    def decode(self, data: BytesIO) -> Any:
        item = super().decode(data)
        TaggedFields.decode(data)
        return item


def _each(**fields: Any) -> CompactArray:
    return CompactArray(Fields(**fields))


def _version(key: int, version: int, request: Fields, response: Fields) -> Any:
    numbers = {"API_KEY": key, "API_VERSION": version}
    answer = type(f"Response{key}_v{version}", (Response,), numbers | {"SCHEMA": response})
    attributes = {"SCHEMA": request, "RESPONSE_TYPE": answer, "FLEXIBLE_VERSION": True}
    return type(f"Request{key}_v{version}", (RequestStruct,), numbers | attributes)


# fmt: off
TxnOffsetCommitV3 = _version(
    28, 3,
    request=Fields(
        transactional_id=Text, group=Text, producer_id=Int64, producer_epoch=Int16,
        generation=Int32, member=Text, instance=Text,
        topics=_each(topic=Text, partitions=_each(partition=Int32, offset=Int64, epoch=Int32, note=Text)),
    ),
    response=Fields(throttle=Int32, errors=_each(topic=Text, partitions=_each(partition=Int32, error=Int16))),
)
OffsetFetchV7 = _version(
    9, 7,
    request=Fields(group=Text, topics=_each(topic=Text, partitions=Numbers), require_stable=Boolean),
    response=Fields(
        throttle=Int32,
        topics=_each(
            topic=Text, partitions=_each(partition=Int32, offset=Int64, epoch=Int32, note=Text, error=Int16)
        ),
        error_code=Int16,
    ),
)
MetadataV10 = _version(
    3, 10,
    request=Fields(
        topics=_each(id=Uuid, topic=Text), create=Boolean, cluster_rights=Boolean, topic_rights=Boolean
    ),
    response=Fields(
        throttle=Int32, brokers=_each(node=Int32, host=Text, port=Int32, rack=Text),
        cluster=Text, controller=Int32,
        topics=_each(
            error=Int16, topic=Text, id=Uuid, internal=Boolean,
            partitions=_each(
                error=Int16, partition=Int32, leader=Int32, epoch=Int32,
                replicas=Numbers, in_sync=Numbers, offline=Numbers,
            ),
            rights=Int32,
        ),
    ),
)
# fmt: on


class CommitAsMember(Request[TxnOffsetCommitV3]):  # type: ignore[misc]
    """A transaction's offsets, which Kafka refuses once the member has lost its partitions."""

    API_KEY = 28

    def __init__(self, *fields: Any) -> None:
        self._fields = fields

    def build(self, version: Any) -> Any:
        return version(*self._fields)


class FetchStableOffsets(Request[OffsetFetchV7]):  # type: ignore[misc]
    """A group's commits, which Kafka withholds while an open transaction could still change them."""

    API_KEY = 9

    def __init__(self, group: str, topics: list[tuple[str, list[int]]]) -> None:
        self._group, self._topics = group, topics

    def build(self, version: Any) -> Any:
        return version(self._group, self._topics, True)


class DescribeTopic(Request[MetadataRequest_v4 | MetadataV10]):  # type: ignore[misc]
    """From Kafka 2.8, the answer has the topic's id."""

    API_KEY = 3

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def build(self, version: Any) -> Any:
        if version is MetadataRequest_v4:
            return version([self._topic], False)
        return version([((0, 0), self._topic)], False, False, False)
