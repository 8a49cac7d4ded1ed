"""Three brokers. It is one test, because starting them takes longer than the faults do."""

import signal
from itertools import count

import pytest

from scripts.cluster import NODES, Cluster
from scripts.deployment import Deployment, wait_for
from tests.support.traffic import traffic

FAILOVER_SECONDS = 35  # under aiokafka's request time-out, which it would otherwise wait out


@pytest.mark.slow
def test_routing_and_collecting_outlast_a_frozen_broker_and_a_change_of_all_three(model, redis_url, tmp_path):
    with Cluster(tmp_path) as cluster, Deployment(cluster.address, tmp_path, model) as city:
        city.table["redis"] = {"url": redis_url}
        city.table["kafka"]["session_seconds"] = 60  # so that freezing the worker does not change its group
        city.settings["routes"] = dict.fromkeys(city.settings["routes"], f"{city.prefix}.everything")
        city.create(partitions=3)
        worker, sidecar, portal = city.start_worker(), city.start_sidecar(), city.producer()
        sent, rounds = {}, count()

        def send():
            sent.update(batch := traffic(300, f"{next(rounds)}-"))
            city.send(batch.items(), producer=portal)

        def wait_until_routed(seconds=120):
            wait_for(lambda: worker.metric("paidan_messages_total") >= len(sent), "routing", seconds)

        send()
        wait_until_routed()

        frozen = cluster.brokers[last := cluster.coordinator(city.config.group("messages"))].process
        worker.send_signal(signal.SIGSTOP)
        send()
        frozen.send_signal(signal.SIGSTOP)
        worker.send_signal(signal.SIGCONT)
        wait_until_routed(FAILOVER_SECONDS)
        frozen.send_signal(signal.SIGCONT)
        cluster.wait_until_whole()

        # They sleep through the return of two brokers, so the only one that they know is the one that dies.
        others = [node for node in NODES if node != last]
        for node in others:
            cluster.brokers[node].stop()
        for process in (worker, sidecar):
            process.send_signal(signal.SIGSTOP)
        cluster.start(*others)
        cluster.wait_until_whole()
        cluster.brokers[last].stop(signal.SIGKILL)
        for process in (worker, sidecar):
            process.send_signal(signal.SIGCONT)
        send()
        wait_until_routed()
        city.wait_until_collected()

        found = city.audit(sent)
        assert not found.faults and not found.duplicates
        assert worker.get("/healthz")[0] == 200 and worker.stop() == 0
