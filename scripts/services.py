"""Apache Kafka and Redis on loopback, for tests, benchmarks and trying things out.

    python -m scripts.services install          only install what is missing, and Chromium for the tests
    python -m scripts.services up               serve on ports 9092 and 6379 until Ctrl-C
    python -m scripts.services run COMMAND...   run a command with both on free ports

PAIDAN_TEST_KAFKA (host:port) and PAIDAN_TEST_REDIS (a redis:// URL) name servers to use instead.
"""

import argparse
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

KAFKA_VERSION = "4.4.0"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "paidan"
LOOPBACK = "127.0.0.1"
REFUSAL = "PAIDAN_TEST_REFUSAL"  # a variable that, while it is set, says why nothing may be started
DEBIAN_PACKAGES = {
    "java": "openjdk-17-jre-headless",
    "mvn": "maven",
    "redis-server": "redis-server",
    "chromium": "chromium",
}
QUICK_TO_START = ("-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
AS_DEPLOYED = ("-Xmx1G", "-Xms1G", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20")
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>paidan</groupId><artifactId>broker</artifactId><version>1</version><dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
<version>{KAFKA_VERSION}</version></dependency>
<dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId>
<version>1.7.36</version></dependency>
</dependencies></project>"""


def install(*programs: str) -> None:
    """Whatever starts a server or a browser calls this first."""
    if refusal := os.environ.get(REFUSAL):
        raise RuntimeError(refusal)
    missing = [DEBIAN_PACKAGES[program] for program in programs if not shutil.which(program)]
    if not missing:
        return
    if not shutil.which("apt-get"):
        raise RuntimeError(
            f"Install {', '.join(missing)}. PAIDAN_TEST_KAFKA and PAIDAN_TEST_REDIS can name running servers."
        )
    apt = ["sudo", "apt-get"] if os.geteuid() else ["apt-get"]
    subprocess.run([*apt, "update", "-qq"], check=True)
    subprocess.run([*apt, "install", "-qq", "--no-install-recommends", *missing], check=True)


def kafka_jars() -> Path:
    install("java")
    jars = CACHE / f"kafka-{KAFKA_VERSION}" / "libs"
    if not jars.exists():
        install("mvn")
        jars.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=jars.parent) as work:
            Path(work, "pom.xml").write_text(POM)
            fetch = ["mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=libs"]
            subprocess.run(fetch, cwd=work, check=True)
            Path(work, "libs").rename(jars)  # an interrupted download must not pass for a whole one
    return jars


def free_port() -> int:
    """Leaves it in TIME_WAIT: a server can bind it, but for a minute the kernel offers it to nobody else."""
    with (
        socket.create_server((LOOPBACK, 0)) as listener,
        socket.create_connection(listener.getsockname()),
    ):
        listener.accept()[0].close()
        return listener.getsockname()[1]


class Server:
    """A process that is ready once its log says so. It can be stopped and started again on the same data."""

    group: int | None = None  # 0 keeps a terminal's Ctrl-C from it, so that its clients can stop first

    def __init__(self, command: Sequence[str], log: Path, ready: str) -> None:
        self.command, self.log, self.ready = command, log, ready

    def start(self) -> None:
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, process_group=self.group)
        deadline = time.monotonic() + 180
        try:
            while self.ready not in (said := self.log.read_text(errors="replace")):
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{self.command[0]} did not start:\n{said[-3000:]}")
                time.sleep(0.1)
        except BaseException:  # Ctrl-C too
            self.stop(signal.SIGKILL)
            raise

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        self.process.send_signal(how)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(signal.SIGKILL)  # its data is about to be deleted


class Kafka(Server):
    """One KRaft node. `listeners` adds ports by protocol, and `users` adds SCRAM users by name.

    In a cluster, `voters` has each node's controller port.
    """

    def __init__(
        self,
        folder: Path,
        port: int = 0,
        *,
        node: int = 1,
        voters: Mapping[int, int] | None = None,
        listeners: Mapping[str, int] | None = None,
        users: Mapping[str, str] | None = None,
        settings: Mapping[str, object] | None = None,
        jvm: Sequence[str] = QUICK_TO_START,
    ) -> None:
        voters = voters or {node: free_port()}
        self.data = folder / "kafka"
        ports = {"PLAINTEXT": port or free_port(), "CONTROLLER": voters[node], **(listeners or {})}
        self.address = f"{LOOPBACK}:{ports['PLAINTEXT']}"
        protocols = {name: name for name in ports} | {"CONTROLLER": "PLAINTEXT"}
        properties = {
            "process.roles": "broker,controller",
            "node.id": node,
            "controller.quorum.voters": ",".join(f"{id}@{LOOPBACK}:{at}" for id, at in voters.items()),
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(f"{name}://{LOOPBACK}:{number}" for name, number in ports.items()),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "log.dirs": self.data,
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.session.timeout.ms": 3000,  # a killed node can register again only after this long
            "broker.heartbeat.interval.ms": 500,
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 2**24,
            **(settings or {}),
        }
        file = folder / "kafka.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        java = ["java", *jvm, "-cp", f"{kafka_jars()}/*"]
        scram = [
            f"--add-scram=SCRAM-SHA-{bits}=[name={name},password={password}]"
            for name, password in (users or {}).items()
            for bits in (256, 512)
        ]
        storage = ["kafka.tools.StorageTool", "format", "-t", "paidan0local0cluster0A", "-c", str(file)]
        storage.append("--ignore-formatted")  # the folder may hold an earlier run's data
        subprocess.run([*java, "-Dorg.slf4j.simpleLogger.defaultLogLevel=error", *storage, *scram],
                       check=True, stdout=subprocess.DEVNULL)  # fmt: skip
        super().__init__([*java, "kafka.Kafka", str(file)], folder / "kafka.log", "Kafka Server started")


class Redis(Server):
    def __init__(self, folder: Path, port: int = 0) -> None:
        install("redis-server")
        port = port or free_port()
        self.url = f"redis://{LOOPBACK}:{port}"
        command = ["redis-server", "--bind", LOOPBACK, "--port", str(port), "--dir", str(folder)]
        super().__init__(
            [*command, "--appendonly", "yes"], folder / "redis.log", "Ready to accept connections"
        )


@contextmanager
def kafka(port: int = 0, jvm: Sequence[str] = QUICK_TO_START) -> Iterator[str]:
    """Yields a broker's host:port."""
    if given := os.environ.get("PAIDAN_TEST_KAFKA"):
        yield given
        return
    with (
        tempfile.TemporaryDirectory(prefix="paidan-") as folder,
        Kafka(Path(folder), port, jvm=jvm) as broker,
    ):
        yield broker.address


@contextmanager
def redis(port: int = 0) -> Iterator[str]:
    """Yields a Redis URL."""
    if given := os.environ.get("PAIDAN_TEST_REDIS"):
        yield given
        return
    with tempfile.TemporaryDirectory(prefix="paidan-") as folder, Redis(Path(folder), port) as server:
        yield server.url


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["install", "up", "run"])
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if (arguments.action == "run") != bool(arguments.command):
        parser.error("only `run` takes a command, and it needs one")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if arguments.action == "install":
        install("redis-server", "chromium")
        kafka_jars()
    elif arguments.action == "up":
        with suppress(KeyboardInterrupt), kafka(9092) as bootstrap, redis(6379) as url:
            print(f"Kafka is at {bootstrap} and Redis at {url}. Ctrl-C stops them and deletes their data.")
            sys.stdout.flush()
            signal.pause()
    else:
        with kafka() as bootstrap, redis() as url:
            addresses = {"PAIDAN_TEST_KAFKA": bootstrap, "PAIDAN_TEST_REDIS": url}
            return subprocess.run(arguments.command, env=os.environ | addresses).returncode
    return 0


if __name__ == "__main__":
    sys.exit(main())
