"""Tells Kafka's errors that pass by themselves from those that an operator must fix."""

from aiokafka import errors

from schemas.errors import PaidanError

WITHOUT_TRANSACTIONS = "Or set kafka.transactions = false, and accept duplicates after a fault."
PASSING = (
    errors.KafkaTimeoutError,
    errors.for_code(13),  # NETWORK_EXCEPTION, between two brokers
    errors.UnknownError,  # a transaction's coordinator can answer so while it fails over
    # The member was put out of its group.
    errors.CommitFailedError,
    errors.IllegalGenerationError,
    errors.UnknownMemberIdError,
    # Kafka has aborted the transaction, or forgotten the producer.
    errors.ProducerFenced,
    errors.InvalidProducerEpoch,
    errors.InvalidProducerIdMapping,
    errors.InvalidTxnState,
    errors.ConcurrentTransactions,
    errors.OutOfOrderSequenceNumber,
    errors.UnknownProducerId,
)
FORBIDDEN = (
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
    errors.TransactionalIdAuthorizationFailed,
)


class Interrupted(PaidanError):
    """Trying again may well succeed."""


def will_pass(error: errors.KafkaError) -> bool:
    cause = _cause(error)
    return cause.retriable or isinstance(cause, PASSING) or type(cause) is errors.KafkaError


def refusal(error: errors.KafkaError, doing: str) -> PaidanError:
    cause = _cause(error)
    problem = f"Kafka reported {cause} while {doing}."
    if will_pass(cause):
        return Interrupted(f"{problem} If that goes on, check the brokers.")
    where = "this user's ACLs" if isinstance(cause, FORBIDDEN) else "the brokers and the topic's settings"
    return PaidanError(f"{problem} Check {where}.")


def _cause(error: errors.KafkaError) -> errors.KafkaError:
    """aiokafka's background tasks wrap what they did not expect in a plain KafkaError."""
    wrapped = type(error) is errors.KafkaError and isinstance(error.__cause__, errors.KafkaError)
    return error.__cause__ if wrapped else error
