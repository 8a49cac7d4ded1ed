"""Compares a worker's start-up and memory on a new installation and after many corrections.

Each earlier correction is for another message. They are imported as after an upgrade, which leaves the
same ledger as forwarding them would. A start is timed until a message is routed and a correction forwarded.
"""

import argparse
import asyncio
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
import psutil

from benchmarks.rig import PARTITIONS, print_table
from schemas.config import Config
from schemas.records import RoutedRecord, encode
from scripts import services
from scripts.deployment import PAIDAN, Deployment
from training.train import train
from worker.cli.demo import SAMPLE, TARGET_ACCURACY
from worker.kafka.clients import open_admin, open_consumer
from worker.stream.corrections.importing import corrections_backlog

STARTS, FORWARDED = 3, 2000
MESSAGE = '{"text": "小区门口的路灯坏了一个月，晚上老人出门看不见路，打了几次电话也没有人来修。"}'.encode()


def corrections(city: Deployment, numbers: range, revision: int) -> Iterator[tuple[str, bytes]]:
    """Each revision moves the message on to the next department."""
    labels = list(city.stream.routes)
    record = RoutedRecord(
        stream="messages", id="", revision=revision, label=labels[revision], confidence=0.9, review=False,
        candidates=(), decided_by="fast", sent_to=city.stream.routes[labels[revision - 1]],
        previous_label=labels[revision - 1], by="li", model="20270102-1a2b3c", message=msgspec.Raw(MESSAGE),
    )  # fmt: skip
    for number in numbers:
        record.id = f"2027-{number:08}"
        yield record.id, encode(record)


def fill(city: Deployment, count: int) -> None:
    topic = city.stream.corrections_topic
    producer = city.producer({"compression.type": "lz4", "linger.ms": 100})
    city.send(corrections(city, range(count), 1), producer=producer, topic=topic)
    asyncio.run(skip_them(city.config))


async def skip_them(config: Config) -> None:
    """Commits them, as a worker that had forwarded them would have."""
    kafka, group = config.kafka, config.corrections_group("messages")
    async with open_admin(kafka) as admin, open_consumer(kafka, group_id=group) as consumer:
        ends = (await corrections_backlog(config, "messages", admin)).ends
        consumer.assign(list(ends))
        await consumer.commit(ends)


def import_them(city: Deployment) -> str:
    started, megabytes = time.perf_counter(), 0
    command = [*PAIDAN, "init", "--create-topics", "--config", str(city.path)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as init:
        while init.status() != psutil.STATUS_ZOMBIE:
            megabytes = max(megabytes, init.memory_info().rss // 2**20)
            time.sleep(0.1)
        cpu = sum(init.cpu_times()[:2])
    if init.returncode:
        raise RuntimeError("paidan init failed")
    return f"{time.perf_counter() - started:,.0f} s ({cpu:,.0f} s of CPU), {megabytes} MB"


def peak_megabytes(pid: int) -> int:
    (kilobytes,) = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) // 1024


def measure(city: Deployment, count: int) -> list[object]:
    city.create(PARTITIONS)
    fill(city, count)
    imported, topic, seconds, cpu = import_them(city), city.stream.corrections_topic, [], []
    for start in range(STARTS):
        city.send([(None, MESSAGE)])
        city.send(corrections(city, range(start, start + 1), 2), topic=topic)
        started, worker = time.perf_counter(), city.start_worker()
        city.wait_until_drained()
        city.wait_until_corrected()
        seconds.append(time.perf_counter() - started)
        cpu.append(sum(psutil.Process(worker.pid).cpu_times()[:2]))
        if start < STARTS - 1:
            worker.stop()
    at_start, started = peak_megabytes(worker.pid), time.perf_counter()
    city.send(corrections(city, range(STARTS, STARTS + FORWARDED), 2), topic=topic)
    city.wait_until_corrected()
    rate = FORWARDED / (time.perf_counter() - started)
    if (forwarded := worker.metric("paidan_corrections_total", action="forward")) < FORWARDED:
        raise RuntimeError(f"only {forwarded} corrections were forwarded")
    start_up = f"{statistics.median(seconds):.1f} s ({statistics.median(cpu):.2f} s of CPU)"
    memory = [f"{at_start} MB", f"{peak_megabytes(worker.pid)} MB"]
    return [f"{count:,}", start_up, *memory, f"{rate:,.0f}", imported]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000_000)
    count = parser.parse_args().count
    with tempfile.TemporaryDirectory(prefix="paidan-") as scratch, services.kafka() as bootstrap:
        model = Path(scratch, "model")
        train(sorted(SAMPLE.glob("*.jsonl")), model, "fast", target_accuracy=TARGET_ACCURACY)

        def rows() -> Iterator[list[object]]:
            for earlier in (0, count):
                with Deployment(bootstrap, Path(tempfile.mkdtemp(dir=scratch)), model) as city:
                    yield measure(city, earlier)

        columns = ["Earlier corrections", "Start-up", "Peak memory", f"After {FORWARDED:,} more"]
        print_table([*columns, "Forwarded a second", "Importing them, once"], rows())


if __name__ == "__main__":
    main()
