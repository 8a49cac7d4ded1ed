"""A publisher whose records become visible together with a group's offsets, or not at all."""

from collections.abc import Mapping

from aiokafka import AIOKafkaProducer, TopicPartition

from schemas.config import Kafka
from schemas.errors import PaidanError
from worker.kafka.clients import new_producer
from worker.kafka.patches.groups import Membership
from worker.kafka.patches.producing import commit_as
from worker.kafka.publisher import Publisher

Commits = Mapping[TopicPartition, tuple[int, str]]  # an offset, and a note that Kafka keeps with it

RETRY_MS = 20


class Transactions(Publisher):
    """After any error it must be closed. Opening another with the same id aborts what this one left open."""

    def __init__(self, kafka: Kafka, id: str) -> None:
        super().__init__(kafka)
        self._id = id

    async def begin(self) -> None:
        await self._producer.begin_transaction()

    async def add_offsets(self, commits: Commits, group: str, member: Membership) -> None:
        """Kafka refuses them if the member's partitions have since gone to another."""
        commit_as(self._producer, member)
        await self._producer.send_offsets_to_transaction(commits, group)

    async def commit(self) -> None:
        await self._producer.commit_transaction()

    async def _new_producer(self) -> AIOKafkaProducer:
        limit = int(self._kafka.transaction_seconds * 1000)
        return await new_producer(
            self._kafka, transactional_id=self._id, transaction_timeout_ms=limit, retry_backoff_ms=RETRY_MS
        )

    async def _recover_from(self, failure: PaidanError) -> None:
        raise failure
