"""Faust's consumer, changed so that an event is a run of records, and only committed ones.

Faust spends some 300 µs on each event, several times what the worker spends on a message.
"""

import logging
from dataclasses import replace
from typing import Any

import msgspec
from aiokafka import AIOKafkaConsumer
from faust.transport.drivers import aiokafka as driver

from worker.kafka.clients import READING, connection
from worker.kafka.reading import time_of

RUN = 2000

_RUN = msgspec.msgpack.Decoder(list[tuple[float, bytes | None]])
decode_run = _RUN.decode


def _encode_run(records: list[Any]) -> bytes:
    return msgspec.msgpack.encode([(time_of(each), each.value) for each in records])


class _Thread(driver.AIOKafkaConsumerThread):  # type: ignore[misc]
    logger = logging.getLogger("faust")

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        """Faust's own reads aborted records, and has its own settings for TLS and SASL."""
        kafka = self.app.kafka
        return AIOKafkaConsumer(
            **connection(kafka),
            **READING,
            group_id=self.app.conf.id,
            max_poll_records=RUN,
            session_timeout_ms=int(kafka.session_seconds * 1000),
            heartbeat_interval_ms=int(kafka.session_seconds * 200),
            max_poll_interval_ms=int(kafka.poll_seconds * 1000),
        )


class _Consumer(driver.Consumer):  # type: ignore[misc]
    logger = logging.getLogger("faust")

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def _getmany(self, active_partitions: Any, timeout: float) -> dict[Any, list[Any]]:  # noqa: ASYNC109
        fetched = await super()._getmany(active_partitions, timeout)
        return {
            partition: [replace(records[-1], key=None, value=_encode_run(records), headers=())]
            for partition, records in fetched.items()
            if records
        }

    async def _add_gap(self, *_: object) -> None:
        """The offsets between two events are inside the second, and not a gap."""

    def _new_offset(self, partition: Any) -> int | None:
        """One agent takes the runs in order, so the last one acknowledged covers those before it."""
        acknowledged = self._acked[partition]
        self._acked[partition], self._acked_index[partition] = [], set()
        return max(acknowledged) + 1 if acknowledged else None


class Transport(driver.Transport):  # type: ignore[misc]
    Consumer = _Consumer
