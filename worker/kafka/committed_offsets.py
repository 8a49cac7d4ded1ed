"""Keeps aiokafka from taking "ask again later" for "this group has committed nothing".

A broker that is still loading its groups, or no longer coordinates one, answers a request for offsets
with one error for the whole group and no partitions. aiokafka reads only the partitions' errors, and
would start again at the oldest message. There is no public hook; aiokafka's version is pinned.
"""

from typing import Any

from aiokafka import errors
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.protocol.commit import OffsetFetchRequest

_MOVED = (errors.NotCoordinatorForGroupError, errors.GroupCoordinatorNotAvailableError)

_send = GroupCoordinator._send_req


async def _send_and_check(coordinator: Any, request: Any) -> Any:
    response = await _send(coordinator, request)
    if isinstance(request, OffsetFetchRequest) and (code := getattr(response, "error_code", 0)):
        error = errors.for_code(code)()
        if isinstance(error, _MOVED):
            coordinator.coordinator_dead()
        raise error  # aiokafka asks again if it is retriable
    return response


def heed_group_errors() -> None:
    GroupCoordinator._send_req = _send_and_check
