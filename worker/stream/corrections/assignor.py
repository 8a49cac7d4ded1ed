"""Gives one worker all of a stream's corrections, and leaves the others on standby.

Producers differ in where they put a key, so two workers could otherwise each move the same message. The
ledger also needs a single writer. Corrections come at the pace of people, so one worker keeps up.
"""

from collections.abc import Mapping
from typing import Any

from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment as Assignment


class AllToOneAssignor(RoundRobinPartitionAssignor):  # type: ignore[misc]
    name = "all-to-one"

    @classmethod
    def assign(cls, cluster: Any, members: Mapping[str, Any]) -> dict[str, Assignment]:
        chosen = min(members)
        nothing = dict.fromkeys(members, Assignment(cls.version, [], b""))
        return nothing | super().assign(cluster, {chosen: members[chosen]})
