"""What pytest-xdist's processes share: one Kafka, one Redis, and the models that many tests read."""

import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

from scripts.services import Kafka, Redis

SHARED_FOLDER = pytest.StashKey[Path]()


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        config.stash[SHARED_FOLDER] = Path(config.workerinput["shared_folder"])
    else:  # the process that starts the others, and outlives them
        config.stash[SHARED_FOLDER] = folder = Path(tempfile.mkdtemp(prefix="paidan-tests-"))
        config.add_cleanup(lambda: stop_servers_and_delete(folder))


def pytest_configure_node(node):
    node.workerinput["shared_folder"] = str(node.config.stash[SHARED_FOLDER])


@pytest.fixture(scope="session")
def once(pytestconfig):
    """`once(name, make)` returns a folder that `make(folder)` fills once a run. Copy it to change it."""

    def made(name, make):
        folder = pytestconfig.stash[SHARED_FOLDER] / name
        with FileLock(f"{folder}.lock"):
            if not (done := Path(f"{folder}.done")).exists():
                shutil.rmtree(folder, ignore_errors=True)  # what a failed attempt left
                folder.mkdir()
                make(folder)
                done.touch()
        return folder

    return made


def start_and_note(server, address, folder):
    server.start()
    process = psutil.Process(server.process.pid)
    note = {"address": address, "pid": process.pid, "started": process.create_time()}
    (folder / "server.json").write_text(json.dumps(note))


def address_in(folder):
    return json.loads((folder / "server.json").read_text())["address"]


def stop_servers_and_delete(folder):
    for path in folder.glob("*/server.json"):
        note = json.loads(path.read_text())
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(note["pid"])
            if process.create_time() == note["started"]:  # or else its pid has been given to another
                process.kill()
    shutil.rmtree(folder, ignore_errors=True)  # a server that is dying may still write


@pytest.fixture(scope="session")
def bootstrap(once):
    """Kafka's host:port. Give topics and groups names of their own, as `Deployment` does."""

    def start(folder):
        broker = Kafka(folder, settings={"broker.session.timeout.ms": 30_000})  # nobody kills this one
        start_and_note(broker, broker.address, folder)

    return os.environ.get("PAIDAN_TEST_KAFKA") or address_in(once("kafka", start))


@pytest.fixture(scope="session")
def redis_url(once):
    def start(folder):
        server = Redis(folder)
        start_and_note(server, server.url, folder)

    return os.environ.get("PAIDAN_TEST_REDIS") or address_in(once("redis", start))
