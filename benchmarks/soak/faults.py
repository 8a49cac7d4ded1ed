"""What goes wrong. The workers' faults and the brokers' run side by side, so they overlap."""

import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from models.store.folder import ModelFolder
from scripts.cluster import NODES, Cluster
from scripts.deployment import Deployment, WorkerProcess

OUTAGE_SECONDS = 30  # long enough that health must fail

Kinds = dict[str, tuple[int, Callable[[], None]]]  # by name: a weight, and how it is done


class Faults:
    def __init__(self, city: Deployment, cluster: Cluster, seed: int) -> None:
        self.city, self.cluster = city, cluster
        self.chance = random.Random(seed)
        self.survivor = city.start_worker()
        self.others = [city.start_worker()]
        self.unasked_exits: list[str] = []

    def inflict(self, count: int, seconds: float, only: str | None) -> Counter[str]:
        of_workers: Kinds = {
            "worker killed": (16, lambda: self.replace(signal.SIGKILL)),
            "worker terminated": (8, lambda: self.replace(signal.SIGTERM)),
            "worker frozen": (14, self.freeze_worker),
            "worker added or removed": (8, self.scale),
            "model swapped": (12, self.swap_model),
            "routes changed, and worker killed": (16, self.change_routes),
        }
        of_brokers: Kinds = {
            "broker killed": (8, lambda: self.restart_broker(signal.SIGKILL)),
            "broker restarted": (6, lambda: self.restart_broker(signal.SIGTERM)),
            "broker frozen": (8, lambda: self.freeze_brokers(1)),
            "two brokers frozen": (4, lambda: self.freeze_brokers(2)),
        }
        kinds = of_workers | of_brokers
        weights = [weight for weight, _ in kinds.values()]
        chosen = [only] * count if only else self.chance.choices(list(kinds), weights, k=count)
        with ThreadPoolExecutor() as threads:
            lines = [
                threads.submit(self.one_by_one, [each for each in chosen if each in some], some, seconds)
                for some in (of_workers, of_brokers)
            ]
            for line in lines:
                line.result()
        return Counter(chosen)

    def one_by_one(self, chosen: list[str], kinds: Kinds, seconds: float) -> None:
        started = time.monotonic()
        for number, kind in enumerate(chosen):
            due = started + seconds * (number + self.chance.random()) / (len(chosen) + 1)
            time.sleep(max(0, due - time.monotonic()))
            print(f"{time.strftime('%X')}  {kind}", file=sys.stderr)
            kinds[kind][1]()

    def at_work(self) -> None:
        """A fault should strike a worker that has joined its group."""
        for worker in (self.survivor, *self.others):
            worker.wait_for_event("assigned")

    def end(self, worker: WorkerProcess, how: signal.Signals) -> None:
        was_running = worker.poll() is None
        # With brokers down, a worker may be unable to finish its batch. It then says so.
        expected = worker.stop(how) in (0, -how) or "Could not finish within" in worker.output
        if not (was_running and expected):
            self.unasked_exits.append(worker.output[-2000:])

    def replace(self, how: signal.Signals) -> None:
        self.at_work()
        self.end(self.others.pop(0), how)
        self.others.append(self.city.start_worker())

    def scale(self) -> None:
        self.at_work()
        if len(self.others) > 1:
            self.end(self.others.pop(), signal.SIGTERM)
        else:
            self.others.append(self.city.start_worker())

    def freeze_worker(self) -> None:
        self.at_work()
        worker = self.chance.choice([self.survivor, *self.others])
        worker.send_signal(signal.SIGSTOP)
        time.sleep(self.city.config.kafka.session_seconds + self.chance.uniform(-1, 5))
        worker.send_signal(signal.SIGCONT)

    def swap_model(self) -> None:
        folder = ModelFolder(self.city.stream.model)
        other = next(each.version for each in folder.versions() if each.version != folder.current())
        folder.promote(other, "soak")

    def change_routes(self) -> None:
        """Each label gets the next one's topic, so whatever is done again goes to another department."""
        self.at_work()
        first, *rest = self.city.settings["routes"].values()
        self.city.settings["routes"] = dict(zip(self.city.settings["routes"], [*rest, first], strict=True))
        self.city.save()
        self.replace(signal.SIGKILL)

    def restart_broker(self, how: signal.Signals) -> None:
        node = self.chance.choice(NODES)
        self.cluster.brokers[node].stop(how)
        self.cluster.start(node)
        self.cluster.wait_until_whole()

    def freeze_brokers(self, count: int) -> None:
        frozen = [self.cluster.brokers[node].process for node in self.chance.sample(NODES, count)]
        for process in frozen:
            process.send_signal(signal.SIGSTOP)
        time.sleep(OUTAGE_SECONDS)
        for process in frozen:
            process.send_signal(signal.SIGCONT)
        self.cluster.wait_until_whole()
