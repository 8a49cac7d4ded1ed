"""Gets aiokafka away from a broker that is gone or silent, as soon as the cluster has.

It would wait a whole request time-out each time that it happened on a silent broker, with every other
connection queued behind, and would never try the bootstrap list again.
"""

import asyncio
import logging
import random
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection
from contextlib import nullcontext
from functools import partial
from typing import Any

from aiokafka import AIOKafkaClient
from aiokafka.admin import client as admin_client
from aiokafka.client import ConnectionGroup
from aiokafka.conn import create_conn
from aiokafka.errors import KafkaConnectionError, KafkaError
from aiokafka.protocol.metadata import MetadataRequest

log = logging.getLogger("aiokafka")

HEAD_START_SECONDS = 0.5  # for one broker, before the next is asked as well
CONNECT_SECONDS = 5
PAUSE_SECONDS = 0.2  # when no broker answers
CONNECTION_SETTINGS = (
    "client_id", "request_timeout_ms", "ssl_context", "security_protocol",
    "sasl_mechanism", "sasl_plain_username", "sasl_plain_password",
)  # fmt: skip

Question = Callable[[], Awaitable[Any]]

_connect_in_turn = AIOKafkaClient._get_conn
# A topic that is missing must not come to be, with the broker's defaults, for being asked about.
_metadata_request = partial(MetadataRequest, allow_auto_topic_creation=False)


def apply() -> None:
    AIOKafkaClient.bootstrap = _bootstrap
    AIOKafkaClient._metadata_update = _update_metadata
    AIOKafkaClient._get_conn = _connection
    AIOKafkaClient._get_conn_lock = nullcontext()  # `_connection` has a lock for each
    admin_client.MetadataRequest = _metadata_request


async def _bootstrap(client: Any) -> None:
    if not await _update_metadata(client, client.cluster, ()):
        raise KafkaConnectionError(f"Unable to bootstrap from {client.hosts}")
    client._sync_task = client._sync_task or asyncio.create_task(client._md_synchronizer())


async def _update_metadata(client: Any, cluster: Any, topics: Collection[str] | None) -> bool:
    request = _metadata_request(None if topics is None else list(topics))
    known = [broker.nodeId for broker in client.cluster.brokers()]
    random.shuffle(known)
    questions: list[Question] = [partial(client.send, node, request) for node in known]
    questions += [partial(_ask_address, client, host, port, request) for host, port, _ in client.hosts]
    if (metadata := await _first_answer(questions)) is None:
        await asyncio.sleep(PAUSE_SECONDS)
        return False
    cluster.update_metadata(metadata)
    for (node, _), connection in list(client._conns.items()):
        if cluster.broker_metadata(node) is None:
            connection.close()  # which fails the requests that wait on it, so that they are sent elsewhere
    return True


async def _ask_address(client: Any, host: str, port: int, request: MetadataRequest) -> Any:
    settings = {name: getattr(client, f"_{name}") for name in CONNECTION_SETTINGS}
    try:
        connection = await create_conn(host, port, **settings)
    except (OSError, KafkaError) as error:
        log.error('Unable connect to "%s:%s": %s', host, port, error)
        raise
    try:
        return await connection.send(request)
    finally:
        connection.close()


async def _first_answer(questions: list[Question]) -> Any:
    """The first metadata that lists any broker, or None."""

    async def answer_to(question: Question) -> Any:
        try:
            return await question()
        except (OSError, KafkaError):
            return None

    asking: set[asyncio.Task[Any]] = set()
    try:
        while questions or asking:
            if questions:
                asking.add(asyncio.create_task(answer_to(questions.pop(0))))
            done, asking = await asyncio.wait(
                asking, timeout=HEAD_START_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            for task in done:
                if (metadata := task.result()) and metadata.brokers:
                    return metadata
        return None
    finally:
        for task in asking:
            task.cancel()


async def _connection(client: Any, node: int, *, group: int = ConnectionGroup.DEFAULT) -> Any:
    if (connection := client._conns.get((node, group))) and connection.connected():
        return connection
    locks = vars(client).setdefault("_connecting", defaultdict(asyncio.Lock))
    try:
        async with asyncio.timeout(CONNECT_SECONDS), locks[node, group]:
            return await _connect_in_turn(client, node, group=group)
    except TimeoutError:
        return None
