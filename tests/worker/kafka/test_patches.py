import asyncio

import pytest
from aiokafka.consumer.group_coordinator import GroupCoordinator

from schemas.config import Kafka
from schemas.errors import PaidanError
from worker.kafka.clients import new_producer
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
