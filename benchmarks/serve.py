"""Times `paidan serve` beside FastAPI in one run, with one message to a request. It needs wrk.

    python -m benchmarks.serve DATA --fast MODEL --cascade MODEL

Every server gets the same mixed traffic. A baseline has a uvicorn process for each core, with uvloop and
httptools and no access log. `paidan serve` has its default settings. Each process has a port of its own, as
behind a load balancer, since on a shared port one can take every client. Idle is one client that pauses
between requests. A run fails if any answer is not a 200.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tomli_w
from joblib import cpu_count

from benchmarks.baseline_models import fit_svm
from benchmarks.rig import ONE_THREAD, parser_for, print_table
from benchmarks.workload import lengths_interleaved, mixture, read, records
from schemas.recipe import DEFAULT_ENCODER
from scripts.deployment import PAIDAN, WorkerProcess, wait_for
from scripts.services import free_port
from worker.cli.init import config_table

COLUMNS = ["", "Processes", "Clients", "A second", "Times the baseline", "p99", "Idle p50", "Idle p99"]
PATH = "/streams/messages/classify"
SCRIPT = Path(__file__).with_suffix(".lua")
IDLE_PAUSE, WARM_SECONDS = 0.02, 1


class Server(NamedTuple):
    name: str
    ports: tuple[int, ...]
    clients: int


class Load(NamedTuple):
    rate: float
    p99: float  # seconds


@contextmanager
def started(command: Sequence[object], log: Path, env: Mapping[str, str]) -> Iterator[WorkerProcess]:
    process = WorkerProcess([*map(str, command)], log, env)
    try:
        yield process
    finally:
        process.stop()


@contextmanager
def listening(
    command: Sequence[object], count: int, ready: str, scratch: Path, env: Mapping[str, str]
) -> Iterator[tuple[int, ...]]:
    """The ports of that many processes, once each has printed `ready`."""
    ports = tuple(free_port() for _ in range(count))
    with ExitStack() as stack:
        processes = [
            stack.enter_context(started([*command, "--port", port], scratch / f"{port}.log", env))
            for port in ports
        ]
        for process in processes:
            wait_for(lambda each=process: ready in each.output or each.poll() is not None, "a server")
            if process.poll() is not None:
                raise RuntimeError(f"{process.args} exited:\n{process.output}")
        yield ports


def paidan(model: Path, count: int, scratch: Path) -> AbstractContextManager[tuple[int, ...]]:
    path, table = scratch / "paidan.toml", config_table(model.resolve(), "unused", "messages", "messages")
    path.write_text(tomli_w.dumps(table), encoding="utf-8")
    return listening([*PAIDAN, "serve", "--config", path], count, '"ready"', scratch, {})


def fastapi(kind: str, model: Path, scratch: Path) -> AbstractContextManager[tuple[int, ...]]:
    command = [sys.executable, "-m", "uvicorn", "benchmarks.baseline_server:app", "--host", "127.0.0.1"]
    command += ["--loop", "uvloop", "--http", "httptools", "--no-access-log"]
    env = ONE_THREAD | {"BASELINE_MODEL": kind, "BASELINE_PATH": str(model)}
    return listening(command, cpu_count(), "Uvicorn running", scratch, env)


def one_at_a_time(port: int, bodies: Path, seconds: float) -> list[float]:
    """The time that each request took. There is at least one."""
    times, lines, end = [], cycle(bodies.read_bytes().splitlines()), time.monotonic() + seconds
    with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        while not times or time.monotonic() < end:
            sent = time.perf_counter()
            connection.request("POST", PATH, next(lines), {"Content-Type": "application/json"})
            response = connection.getresponse()
            answer = response.read()
            times.append(time.perf_counter() - sent)
            if response.status != 200:
                raise RuntimeError(f"{response.status}: {answer.decode()}")
            time.sleep(IDLE_PAUSE)
    return times


def load(server: Server, bodies: Path, seconds: int) -> Load:
    """The clients are shared evenly between the ports."""
    clients = max(1, server.clients // len(server.ports))
    wrk = ["wrk", f"-c{clients}", "-t1", f"-d{seconds}s", "--timeout=120s", f"-s{SCRIPT}"]
    commands = [[*wrk, f"http://127.0.0.1:{port}{PATH}", "--", bodies] for port in server.ports]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for command in commands]
    total = Load(0, 0)
    for printed, _ in [run.communicate() for run in runs]:
        answered, microseconds, failed, p99 = map(float, printed.splitlines()[-1].split())
        if failed:
            raise RuntimeError(f"Some requests to {server.name} failed:\n{printed}")
        total = Load(total.rate + answered / microseconds * 1e6, max(total.p99, p99 / 1e6))
    for port in server.ports:  # this waits behind what wrk left, which would otherwise slow the next server
        one_at_a_time(port, bodies, 0)
    return total


def compare(servers: Sequence[Server], bodies: Path, rounds: int, seconds: int) -> Iterator[list[object]]:
    """The servers take turns, and each one's median round is reported. The baseline comes last."""
    idle = {}  # by port, since an idle client meets only one process
    for server in servers:
        load(server, bodies, WARM_SECONDS)
        if server.ports[0] not in idle:
            idle[server.ports[0]] = one_at_a_time(server.ports[0], bodies, rounds * seconds / 2)
    turns = [[load(server, bodies, seconds) for server in servers] for _ in range(rounds)]
    medians = [sorted(loads)[rounds // 2] for loads in zip(*turns, strict=True)]
    for (name, ports, clients), (rate, p99) in zip(servers, medians, strict=True):
        times = [f"{each * 1000:,.1f} ms" for each in (p99, *np.percentile(idle[ports[0]], [50, 99]))]
        yield [name, len(ports), clients, f"{rate:,.1f}", f"{rate / medians[-1].rate:.1f}", *times]


def against_svm(data: Path, model: Path, bodies: Path, seconds: int) -> Iterator[list[object]]:
    scratch, (known, labels) = bodies.parent, read(data, "train")
    fit_svm(known, np.unique(labels, return_inverse=True)[1], scratch / "svm")
    with paidan(model, cpu_count(), scratch) as ours, fastapi("svm", scratch / "svm", scratch) as theirs:
        servers = [
            Server("`fast`", ours[:1], clients=64),
            Server("`fast`, a server for each core", ours, clients=64),
            Server("FastAPI and scikit-learn, TF-IDF and SVM", theirs, clients=64),
        ]
        yield from compare(servers, bodies, rounds=3, seconds=seconds)


def against_bert(data: Path, model: Path, encoder: str, bodies: Path, seconds: int) -> Iterator[list[object]]:
    from benchmarks.fine_tune import fine_tune

    scratch = bodies.parent
    fine_tune(data, scratch / "bert", encoder, epochs=0)
    with paidan(model, 1, scratch) as ours, fastapi("pipeline", scratch / "bert", scratch) as theirs:
        servers = [
            Server("`cascade`", ours, clients=16),
            # One client keeps a process busy. With more, uvloop sends answers late, and some go uncounted.
            Server("FastAPI and a transformers pipeline, BERT-512", theirs, clients=len(theirs)),
        ]
        yield from compare(servers, bodies, rounds=1, seconds=5 * seconds)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--fast", type=Path, metavar="MODEL")
    parser.add_argument("--cascade", type=Path, metavar="MODEL")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER, help="the baseline's BERT")
    parser.add_argument("--seconds", type=int, default=4, help="of a round; five times as many with BERT")
    given = parser.parse_args()

    def rows(bodies: Path) -> Iterator[list[object]]:
        messages = lengths_interleaved(mixture(given.data))
        bodies.write_bytes(b"\n".join(body for _, body in records(messages, range(len(messages)))))
        if given.fast:
            yield from against_svm(given.data, given.fast, bodies, given.seconds)
        if given.cascade:
            yield from against_bert(given.data, given.cascade, given.encoder, bodies, given.seconds)

    with tempfile.TemporaryDirectory(prefix="paidan-") as scratch:
        print_table(COLUMNS, rows(Path(scratch, "bodies.jsonl")))


if __name__ == "__main__":
    main()
