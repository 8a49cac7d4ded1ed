import asyncio
import socket

import pytest
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.structs import BrokerMetadata

from schemas.config import Kafka
from schemas.errors import PaidanError
from scripts.services import LOOPBACK, free_port
from worker.kafka.clients import deadline, new_producer, open_admin, retried
from worker.kafka.patches import apply_patches


def test_another_version_of_aiokafka_is_refused_before_any_connection(monkeypatch):
    monkeypatch.setattr("aiokafka.__version__", "0.15.0")
    monkeypatch.setattr("worker.kafka.clients.AIOKafkaProducer", None)
    with pytest.raises(PaidanError, match=r"aiokafka 0\.15\.0 is installed.*pip install aiokafka==0\.14\.0"):
        asyncio.run(new_producer(Kafka()))


def test_a_second_call_wraps_nothing_again():
    apply_patches()
    patched = GroupCoordinator._send_req
    apply_patches()
    assert GroupCoordinator._send_req is patched


def test_a_client_whose_brokers_are_all_gone_tries_the_bootstrap_list_again(bootstrap):
    async def brokers():
        kafka = Kafka(bootstrap=bootstrap, deadline_seconds=30)
        async with open_admin(kafka) as admin, deadline(kafka, "asking"):
            admin._client.cluster._brokers = {99: BrokerMetadata(99, LOOPBACK, free_port(), None)}
            return (await retried(admin.describe_cluster))["brokers"]

    assert asyncio.run(brokers())


def test_a_silent_broker_in_the_bootstrap_list_holds_nothing_up(bootstrap):
    async def brokers(port):
        async with open_admin(Kafka(bootstrap=",".join([f"{LOOPBACK}:{port}"] * 5 + [bootstrap]))) as admin:
            return (await admin.describe_cluster())["brokers"]

    with socket.create_server((LOOPBACK, 0)) as silent:
        assert asyncio.run(brokers(silent.getsockname()[1]))
