"""Kafka clients made from the config, and a deadline for every wait on them."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from logging.handlers import BufferingHandler
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError, TransactionalIdAuthorizationFailed

from schemas.config import Kafka, password_of
from schemas.errors import PaidanError
from schemas.translatable import translatable
from worker.kafka.errors import WITHOUT_TRANSACTIONS, Interrupted, refusal, will_pass
from worker.kafka.patches import apply_patches
from worker.kafka.patches.batches import CorruptBatch

log = logging.getLogger(__name__)

CLOSE_SECONDS = 3
RETRY_SECONDS = 0.2
METADATA_SECONDS = 3  # how soon a client learns of a lost broker or a new partition
READING = {
    "enable_auto_commit": False,
    "auto_offset_reset": "earliest",
    "isolation_level": "read_committed",
    "fetch_max_wait_ms": 100,  # a fetch that waits on idle partitions holds up the busy ones
}
Offsets = Mapping[TopicPartition, int]
T = TypeVar("T")

logging.getLogger("aiokafka").addHandler(logging.NullHandler())  # commands report its errors themselves


class Consumer(AIOKafkaConsumer):  # type: ignore[misc]
    """It names a corrupt batch and reads on, unless its user deals with those itself."""

    def __init__(self, keep_corrupt: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self._keep_corrupt = keep_corrupt

    async def getmany(self, *partitions: Any, **limits: Any) -> dict[TopicPartition, list[ConsumerRecord]]:
        fetched = await super().getmany(*partitions, **limits)
        for records in fetched.values():
            if isinstance(records[-1], CorruptBatch) and not self._keep_corrupt:
                log.error("left out the corrupt batch at %s", records.pop().place)
        return {partition: records for partition, records in fetched.items() if records}


@asynccontextmanager
async def deadline(kafka: Kafka, doing: str) -> AsyncIterator[None]:
    """With the broker down, aiokafka retries sends and commits for ever."""
    try:
        async with asyncio.timeout(kafka.deadline_seconds):
            yield
    except TimeoutError:
        raise no_answer(kafka, doing) from None
    except KafkaError as error:
        raise refusal(error, doing) from None


def no_answer(kafka: Kafka, doing: str) -> PaidanError:
    return PaidanError(
        f"Kafka at {kafka.bootstrap} did not answer within {kafka.deadline_seconds:g} s while {doing}. "
        "Check that its brokers are up and the topics exist."
    )


async def retried(ask: Callable[[], Awaitable[T]]) -> T:
    """Asks again for as long as a broker is restarting, so it needs a deadline around it."""
    while True:
        try:
            return await ask()
        except KafkaError as error:
            if not will_pass(error):
                raise
        await asyncio.sleep(RETRY_SECONDS)


async def until_answered(ask: Callable[[], Awaitable[T]]) -> T:
    """The same, and also while the answer is empty."""
    while not (answer := await retried(ask)):  # noqa: ASYNC110
        await asyncio.sleep(RETRY_SECONDS)
    return answer


def connection(kafka: Kafka) -> dict[str, Any]:
    return {
        "bootstrap_servers": [address.strip() for address in kafka.bootstrap.split(",")],
        "client_id": "paidan",
        "metadata_max_age_ms": METADATA_SECONDS * 1000,
        "security_protocol": kafka.security_protocol,
        "ssl_context": _tls(kafka),
        "sasl_mechanism": kafka.sasl_mechanism,
        "sasl_plain_username": kafka.username,
        "sasl_plain_password": password_of(kafka),
    }


async def connect(kind: Any, kafka: Kafka, **options: Any) -> Any:
    apply_patches()
    client = kind(**connection(kafka), **options)
    # aiokafka only logs why it could not connect: a closed port, a wrong password, an unknown certificate.
    heard = BufferingHandler(capacity=1000)
    logging.getLogger("aiokafka").addHandler(heard)
    try:
        async with asyncio.timeout(kafka.deadline_seconds):
            await client.start()
    except (KafkaError, TimeoutError) as error:
        reason = heard.buffer[-1].getMessage() if heard.buffer else str(error) or "no answer"
        await close(client)
        if "transactional_id" in options and client.client.cluster.brokers():  # so Kafka was reached
            raise _no_transactions(kafka, error) from None
        problem = translatable(
            "kafka_unreachable",
            "Cannot connect to Kafka at {address} ({reason}). "
            "Check that it is running, and the [kafka] settings.",
            address=kafka.bootstrap,
            reason=reason,
        )
        raise Interrupted(problem) from None
    except asyncio.CancelledError:
        await close(client)
        raise
    finally:
        logging.getLogger("aiokafka").removeHandler(heard)
    return client


def _no_transactions(kafka: Kafka, error: Exception) -> PaidanError:
    if isinstance(error, TransactionalIdAuthorizationFailed):
        fix = f"Allow this user Write on the transactional ids with the prefix {kafka.group}."
        return PaidanError(f"Kafka does not let this user make transactions. {fix} {WITHOUT_TRANSACTIONS}")
    if isinstance(error, KafkaError):
        return refusal(error, "setting up transactions")
    return PaidanError(
        f"Kafka did not answer within {kafka.deadline_seconds:g} s while setting up transactions. Check that "
        f"it has as many brokers up as its transaction.state.log.replication.factor. {WITHOUT_TRANSACTIONS}"
    )


async def close(client: Any) -> None:
    """Whatever mattered was awaited before this, and with the broker down closing would never end."""
    stop = client.close if isinstance(client, AIOKafkaAdminClient) else client.stop
    closing = asyncio.create_task(stop())
    await asyncio.wait([closing], timeout=CLOSE_SECONDS)  # aiokafka can swallow a timeout's cancellation
    if closing.done():
        with suppress(KafkaError, asyncio.CancelledError):
            closing.result()


@asynccontextmanager
async def _opened(kind: Any, kafka: Kafka, **options: Any) -> AsyncIterator[Any]:
    client = await connect(kind, kafka, **options)
    try:
        yield client
    finally:
        await close(client)


def open_admin(kafka: Kafka) -> AbstractAsyncContextManager[AIOKafkaAdminClient]:
    return _opened(AIOKafkaAdminClient, kafka)


def open_consumer(kafka: Kafka, **options: Any) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
    return _opened(Consumer, kafka, **(READING | options))


def open_group_member(
    kafka: Kafka, group: str, **options: Any
) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
    heartbeat_seconds = min(1, kafka.session_seconds / 5)  # it brings news of rebalances
    return open_consumer(
        kafka,
        group_id=group,
        session_timeout_ms=int(kafka.session_seconds * 1000),
        heartbeat_interval_ms=int(heartbeat_seconds * 1000),
        max_poll_interval_ms=int(kafka.poll_seconds * 1000),
        rebalance_timeout_ms=int(kafka.poll_seconds * 1000),
        **options,
    )


async def new_producer(kafka: Kafka, **options: Any) -> AIOKafkaProducer:
    return await connect(
        AIOKafkaProducer,
        kafka,
        enable_idempotence=True,
        compression_type=kafka.compression,
        max_batch_size=900_000,  # under the megabyte that a topic accepts by default
        **options,
    )


def _tls(kafka: Kafka) -> ssl.SSLContext | None:
    if not kafka.security_protocol.endswith("SSL"):
        return None
    try:
        context = ssl.create_default_context(cafile=kafka.ca_file)
        if kafka.cert_file:
            context.load_cert_chain(kafka.cert_file, kafka.key_file, password="")  # never prompt
    except OSError as error:
        files = ", ".join(str(file) for file in (kafka.ca_file, kafka.cert_file, kafka.key_file) if file)
        raise PaidanError(f"Cannot load {files}: {error}. They must be unencrypted PEM files.") from None
    return context
