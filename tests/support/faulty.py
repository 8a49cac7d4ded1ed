"""The real command line and the real model, with faults that a test can ask for.

By a word in a message: POISON raises on it, BREAK breaks the device for good, HOLD waits for GATE.
By the environment: PACE is seconds a message, loading takes LOAD_SECONDS and then waits for LOAD_GATE, and
REFUSE_ALL fails every message but the canaries. HOLD_OFFSETS is a gate before a transaction's offsets are
sent, and HOLD_COMMIT one before the commit itself. A gate opens when the file that it names exists.
"""

import asyncio
import logging
import os
import sys
import time
from pathlib import Path

FAULTY = (sys.executable, __file__)


def wait_at(gate):
    logging.getLogger("worker").info("holding")
    while not Path(os.environ[gate]).exists():
        time.sleep(0.02)


class FaultyModel:
    def __init__(self, real):
        self.real, self.broken = real, False
        self.version, self.manifest, self.runtime = real.version, real.manifest, real.runtime
        self.extra_fields, self.register = real.extra_fields, real.register
        time.sleep(float(os.environ.get("LOAD_SECONDS", 0)))
        if "LOAD_GATE" in os.environ:
            wait_at("LOAD_GATE")

    def renaming(self, rename):
        self.real = self.real.renaming(rename)
        return self

    def warm(self):
        if self.broken:
            raise RuntimeError("device-side assert triggered")
        self.real.warm()

    def decide(self, messages):
        texts = " ".join(message.text for message in messages)
        self.broken |= "BREAK" in texts
        if self.broken or "POISON" in texts or "REFUSE_ALL" in os.environ:
            raise ValueError(f"cannot read {texts}")
        if "HOLD" in texts:
            wait_at("GATE")
        time.sleep(len(messages) * float(os.environ.get("PACE", 0)))
        return self.real.decide(messages)


def hold_commits():
    from worker.kafka.member import Member
    from worker.kafka.transactions import Transactions

    commit, add_offsets = Member.commit, Transactions.add_offsets

    async def hold(gate, commits):
        if gate in os.environ and any(offset for offset, _ in commits.values()):
            await asyncio.to_thread(wait_at, gate)

    async def held_offsets(transactions, commits, *rest):
        await hold("HOLD_OFFSETS", commits)
        await add_offsets(transactions, commits, *rest)

    async def held_commit(member):
        if member._adding_offsets:
            await asyncio.wait([member._adding_offsets])
        await hold("HOLD_COMMIT", member._commits)
        await commit(member)

    Member.commit, Transactions.add_offsets = held_commit, held_offsets


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[2])
    from models.classifier import Classifier
    from worker.cli import main

    open_real = Classifier.open
    Classifier.open = lambda *arguments: FaultyModel(open_real(*arguments))
    hold_commits()
    main()
