"""Transactions that are fenced by membership of a group (KIP-447), and that outlast a refused batch."""

from collections.abc import Callable
from typing import Any

from aiokafka import AIOKafkaProducer, TopicPartition, errors
from aiokafka.producer import sender
from aiokafka.producer.transaction_manager import TransactionManager

from worker.kafka.patches.groups import Membership
from worker.kafka.patches.requests import CommitAsMember

NO_LEADER_EPOCH = -1


class InvalidRecord(errors.BrokerResponseError):  # type: ignore[misc]
    """aiokafka would call it an unknown error, and those are tried again."""

    errno = 87


def apply() -> None:
    errors.kafka_errors[InvalidRecord.errno] = InvalidRecord
    sender.TxnOffsetCommitHandler.create_request = _commit_request
    sender.BACKOFF_OVERRIDE = 0.003  # its wait for the last transaction's markers, which take less than 20 ms
    TransactionManager.error_transaction = _fail
    for name in ("begin_transaction", "is_in_transaction", "committing_transaction"):
        setattr(TransactionManager, name, _unless_failed(getattr(TransactionManager, name)))


def commit_as(producer: AIOKafkaProducer, member: Membership) -> None:
    """Whose offsets `send_offsets_to_transaction` sends. aiokafka would send them as nobody's."""
    producer._txn_manager.member = member


def _commit_request(handler: Any) -> CommitAsMember:
    manager = handler._sender._txn_manager
    producer = (manager.producer_id, manager.producer_epoch)
    topics: dict[str, list[tuple[int, int, int, str]]] = {}
    for (topic, partition), (offset, note) in handler._offsets.items():
        topics.setdefault(topic, []).append((partition, offset, NO_LEADER_EPOCH, note))
    return CommitAsMember(
        manager.transactional_id, handler._group_id, *producer, *manager.member, None, list(topics.items())
    )


def _fail(_: TransactionManager, error: Exception) -> None:
    """After an ACL has kept partitions out of a transaction, aiokafka would still send them its records."""
    raise error


def _unless_failed(step: Callable[[TransactionManager], Any]) -> Callable[[TransactionManager], Any]:
    """Once a request has failed in the background, aiokafka would blame the next step, and hide why."""

    def checked(manager: TransactionManager) -> Any:
        if manager.is_fatal_error():
            raise manager.wait_for_transaction_end().exception()
        return step(manager)

    return checked


def take_back(producer: AIOKafkaProducer, partition: TopicPartition, count: int) -> None:
    """Frees the sequence numbers of a batch that Kafka did not store, or it would refuse all that follow."""
    producer._txn_manager.increment_sequence_number(partition, -count)
