"""Lets aiokafka read past a header name that is not UTF-8, as a portal working in GBK can send.

Brokers accept such a record and aiokafka raises on it at every fetch, which would block its partition
for good. There is no public hook, so this wraps the fetcher's parser; aiokafka's version is pinned.
"""

from collections.abc import Iterator
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords

BATCH_PREFIX = 12  # the first offset, then the length of the rest


class _Lenient(bytearray):
    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _Lenient(part) if isinstance(part, bytearray) else part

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
            again = _DefaultRecordBatchPy(self._raw)
            again._maybe_uncompress()
            again._buffer = _Lenient(again._buffer)
            return iter(again)


class _Records:
    def __init__(self, raw: bytes) -> None:
        self._parsed, self._rest = MemoryRecords(raw), memoryview(raw)
        self.has_next, self.size_in_bytes = self._parsed.has_next, self._parsed.size_in_bytes

    def next_batch(self) -> _Batch:
        end = BATCH_PREFIX + int.from_bytes(self._rest[8:BATCH_PREFIX])
        raw, self._rest = self._rest[:end], self._rest[end:]
        return _Batch(self._parsed.next_batch(), raw)


def tolerate_any_header_name() -> None:
    fetcher.MemoryRecords = _Records
