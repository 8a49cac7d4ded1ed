"""Three Kafka nodes on loopback, each a broker and a controller, for the tests and the soak."""

import signal
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from scripts.deployment import wait_for
from scripts.services import Kafka, free_port, kafka_jars

NODES = (1, 2, 3)
SMALL = ("-Xmx320m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
REPLICATED = {
    "offsets.topic.replication.factor": 3,
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    "transaction.state.log.num.partitions": 3,
    "min.insync.replicas": 2,
}


class Cluster:
    def __init__(
        self, folder: Path, settings: Mapping[str, object] | None = None, jvm: Sequence[str] = SMALL
    ) -> None:
        voters = {node: free_port() for node in NODES}
        settings = {**REPLICATED, **(settings or {})}
        kafka_jars()  # once, before three threads ask for them

        def broker(node: int) -> Kafka:
            (home := folder / f"broker-{node}").mkdir()
            return Kafka(home, node=node, voters=voters, settings=settings, jvm=jvm)

        with ThreadPoolExecutor() as threads:
            self.brokers = dict(zip(NODES, threads.map(broker, NODES), strict=True))
        self.address = ",".join(each.address for each in self.brokers.values())

    def __enter__(self) -> Self:
        self.start(*NODES)
        return self

    def __exit__(self, *_: object) -> None:
        for broker in self.brokers.values():
            broker.stop(signal.SIGKILL)

    def start(self, *nodes: int) -> None:
        """Together, since none is ready until two are up."""
        with ThreadPoolExecutor() as threads:
            list(threads.map(Kafka.start, [self.brokers[node] for node in nodes]))

    def coordinator(self, group: str) -> int:
        admin = self._admin()
        return admin.describe_consumer_groups([group], request_timeout=60)[group].result().coordinator.id

    def wait_until_whole(self) -> None:
        """Until every replica has caught up, losing another broker could leave too few to write to."""
        admin = self._admin()

        def whole() -> bool:
            if ended := [each.log for each in self.brokers.values() if each.process.poll() is not None]:
                raise RuntimeError(f"A broker has exited. See {ended[0]}.")
            try:
                topics = admin.list_topics(timeout=10).topics.values()
            except KafkaException:
                return False
            return all(len(each.isrs) == len(NODES) for topic in topics for each in topic.partitions.values())

        wait_for(whole, "every replica to catch up", 300)

    def _admin(self) -> AdminClient:
        return AdminClient({"bootstrap.servers": self.address, "log_level": 2})
