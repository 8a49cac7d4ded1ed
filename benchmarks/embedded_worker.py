"""The command line, for a group on the embedded broker.

Unlike Kafka, that broker refuses a member that asks for its partitions after the leader has dealt them
out. So here the leader waits a moment first. It happens only while the group forms, outside any timing.
"""

import asyncio
from typing import Any

from aiokafka.consumer.group_coordinator import GroupCoordinator

from worker.cli import main

assign = GroupCoordinator._perform_assignment


async def assign_last(*arguments: Any) -> Any:
    await asyncio.sleep(1)
    return await assign(*arguments)


if __name__ == "__main__":
    GroupCoordinator._perform_assignment = assign_last
    main()
