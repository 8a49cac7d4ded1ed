"""Two fixes to aiokafka. It has no public hook for either, so they hold for one version alone."""

from collections.abc import Iterator
from typing import Any

import aiokafka
from aiokafka import errors
from aiokafka.consumer import fetcher
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.record import default_records
from aiokafka.record.memory_records import MemoryRecords

from schemas.errors import PaidanError

PATCHED_VERSION = "0.14.0"
BATCH_PREFIX = 12  # the first offset, then the length of the rest
MOVED = (errors.NotCoordinatorForGroupError, errors.GroupCoordinatorNotAvailableError)


def apply_patches() -> None:
    if aiokafka.__version__ != PATCHED_VERSION:
        raise PaidanError(
            f"aiokafka {aiokafka.__version__} is installed, but paidan's fixes to it fit only "
            f"{PATCHED_VERSION}. Run: pip install aiokafka=={PATCHED_VERSION}"
        )
    if fetcher.MemoryRecords is not _Records:
        fetcher.MemoryRecords = _Records
        GroupCoordinator._send_req = _raising_group_errors(GroupCoordinator._send_req)


def _raising_group_errors(send: Any) -> Any:
    """Keeps aiokafka from taking "ask again later" for "this group has committed nothing".

    A broker that is still loading its groups, or no longer coordinates one, answers a request for offsets
    with one error for the whole group. aiokafka overlooks it, and would start again at the oldest message.
    """

    async def send_and_check(coordinator: Any, request: Any) -> Any:
        response = await send(coordinator, request)
        if isinstance(request, OffsetFetchRequest) and (code := getattr(response, "error_code", 0)):
            error = errors.for_code(code)()
            if isinstance(error, MOVED):
                coordinator.coordinator_dead()
            raise error  # aiokafka asks again if it is retriable
        return response

    return send_and_check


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

    def next_batch(self) -> _Batch:
        end = BATCH_PREFIX + int.from_bytes(self._rest[8:BATCH_PREFIX])
        raw, self._rest = self._rest[:end], self._rest[end:]
        return _Batch(self._parsed.next_batch(), raw)
