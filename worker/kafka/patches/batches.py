"""Batches that aiokafka cannot read: corrupt ones, emptied markers, and header names that are not UTF-8."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException
from aiokafka.record import default_records
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.memory_records import MemoryRecords

BATCH_PREFIX = 12  # the first offset, then the length of the rest
# Where a batch's header holds each: https://kafka.apache.org/documentation/#recordbatch
FIRST_OFFSET, LAST_OFFSET_DELTA, TIMESTAMP, COUNT = slice(0, 8), slice(23, 27), slice(27, 35), slice(57, 61)


def apply() -> None:
    fetcher.MemoryRecords, fetcher.PartitionRecords = _Records, _PartitionRecords


@dataclass
class CorruptBatch(ConsumerRecord):  # type: ignore[misc]
    """Stands for a batch that failed its checksum, as the last record of a fetch. Its value is the batch."""

    unread: range

    @property
    def place(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"


class _PartitionRecords(fetcher.PartitionRecords):  # type: ignore[misc]
    def _unpack_records(self) -> Iterator[ConsumerRecord]:
        """Raising would stop every partition, and drop what the same call had taken from the others."""
        try:
            yield from super()._unpack_records()
        except CorruptRecordException:
            corrupt = _corrupt_batch(self._tp, bytes(self._records.latest), self.next_fetch_offset)
            self.next_fetch_offset: int = corrupt.unread.stop
            yield corrupt

    def _contains_abort_marker(self, batch: Any) -> bool:
        """Compaction empties a marker once its transaction's records are gone, and aiokafka would raise."""
        marker = next(batch, None)
        return marker is not None and ControlRecord.parse(marker.key) == ABORT_MARKER


def _corrupt_batch(partition: TopicPartition, raw: bytes, position: int) -> CorruptBatch:
    first, timestamp = int.from_bytes(raw[FIRST_OFFSET]), int.from_bytes(raw[TIMESTAMP], signed=True)
    # The damage may be in either count. The smaller cannot reach into the next batch.
    length = min(int.from_bytes(raw[LAST_OFFSET_DELTA]) + 1, int.from_bytes(raw[COUNT]))
    start = max(first, position)
    unread = range(start, max(first + length, start + 1))
    return CorruptBatch(*partition, first, timestamp, 0, None, raw, None, -1, len(raw), (), unread)


class _LenientBytes(bytearray):
    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _LenientBytes(part) if isinstance(part, bytearray) else part

    def decode(self, *_: Any, **__: Any) -> str:
        return super().decode(errors="backslashreplace")


class _Batch:
    def __init__(self, parsed: Any, raw: memoryview) -> None:
        self._parsed, self._raw = parsed, raw

    def __getattr__(self, name: str) -> Any:
        return getattr(self._parsed, name)

    def __next__(self) -> Any:
        return next(self._parsed)

    def __iter__(self) -> Iterator[Any]:
        try:
            return iter(list(self._parsed))
        except UnicodeDecodeError:
            again = default_records._DefaultRecordBatchPy(self._raw)
            again._maybe_uncompress()
            again._buffer = _LenientBytes(again._buffer)
            return iter(again)


class _Records:
    """Reads past a header name that is not UTF-8, as a portal working in GBK can send.

    Brokers accept such a record and aiokafka raises on it at every fetch, which blocks its partition.
    """

    def __init__(self, raw: bytes) -> None:
        self._parsed, self._rest = MemoryRecords(raw), memoryview(raw)
        self.has_next, self.size_in_bytes = self._parsed.has_next, self._parsed.size_in_bytes
        self.latest = memoryview(b"")

    def next_batch(self) -> _Batch:
        end = BATCH_PREFIX + int.from_bytes(self._rest[8:BATCH_PREFIX])
        self.latest, self._rest = self._rest[:end], self._rest[end:]
        return _Batch(self._parsed.next_batch(), self.latest)
