"""The whole system on loopback, without Docker: Kafka, Redis, a worker and the sidecar, until Ctrl-C.

    python -m scripts.up [--folder var/up] [--model DIR]

The folder keeps the config, the logs and all data between runs. With no --model, a first run trains
the `fast` recipe on the bundled sample.
"""

import argparse
import asyncio
import os
import shlex
import signal
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from models.store.folder import this_user
from schemas.config import Config, load_config
from schemas.errors import PaidanError
from scripts.deployment import PAIDAN, WorkerProcess
from scripts.services import Kafka, Redis
from training.train import train
from worker.cli.demo import SAMPLE, TARGET_ACCURACY
from worker.cli.init import write_config
from worker.console.accounts import Accounts, random_password
from worker.kafka.topics import create_topics

FIRST_USER = "admin"


def write_first_config(path: Path, model: Path | None, bootstrap: str, redis_url: str) -> None:
    if model is None:
        model = path.parent / "model"
        train(sorted(SAMPLE.glob("*.jsonl")), model, "fast", target_accuracy=TARGET_ACCURACY)
    write_config(path, model, bootstrap, "messages", "citizen.messages")
    with path.open("a", encoding="utf-8") as file:
        file.write(f'\n[redis]\nurl = "{redis_url}"\n')


def first_account(config: Config) -> str:
    """Makes one if there is none. Its password is shown this once, and only its hash is kept."""
    accounts = Accounts(config.console)
    if names := list(accounts.all()):
        return f"as {' or '.join(names[:3])}. For a new password: paidan user password {names[0]}"
    accounts.add(FIRST_USER, "operator", password := random_password(), this_user())
    return f"as {FIRST_USER}, with the password {password}"


def up(folder: Path, model: Path | None, kafka_port: int, redis_port: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "paidan.toml"
    if model and path.exists():
        raise PaidanError(f"{path} names a model already. Edit it, or choose another --folder.")
    print("Starting Kafka and Redis.", flush=True)
    with ExitStack() as running:
        broker, redis = Kafka(folder, kafka_port), Redis(folder, redis_port)
        for server in (broker, redis):
            server.group = 0
            server.start()
            running.callback(server.stop)
        if not path.exists():
            write_first_config(path, model, broker.address, redis.url)
        # Variables left from other work must not point this at a real cluster.
        os.environ.update(PAIDAN_KAFKA__BOOTSTRAP=broker.address, PAIDAN_REDIS__URL=redis.url)
        config = load_config(path)
        asyncio.run(create_topics(config, partitions=2))

        processes = {}
        for name in ("worker", "sidecar"):
            processes[name] = WorkerProcess(
                [*PAIDAN, name, "--config", str(path)], folder / f"{name}.log", {}
            )
            running.callback(processes[name].stop)
        processes["worker"].wait_for_event("assigned")
        console = processes["sidecar"].wait_for_event("monitoring")
        print(
            f"Up. Kafka is at {broker.address}, Redis at {redis.url}, and the logs are in {folder}.\n"
            f"Sign in at http://{console['host']}:{console['port']}/ {first_account(config)}\n"
            "In another terminal:\n"
            f"  export PAIDAN_CONFIG={shlex.quote(str(path))}\n"
            f"  paidan send {shlex.quote(os.path.relpath(SAMPLE / 'transport.jsonl'))}\n"
            "  paidan tail\n"
            "  paidan pool\n"
            "Ctrl-C stops everything, and keeps the data.",
            flush=True,
        )
        while not (ended := [name for name, process in processes.items() if process.poll() is not None]):
            time.sleep(0.5)
        raise PaidanError(f"The {ended[0]} stopped. See {processes[ended[0]].log}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--folder", type=Path, default=Path("var/up"))
    parser.add_argument("--model", type=Path, help="a model folder, for a first run")
    parser.add_argument("--kafka-port", type=int, default=9092)
    parser.add_argument("--redis-port", type=int, default=6379)
    arguments = parser.parse_args()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            up(arguments.folder.resolve(), arguments.model, arguments.kafka_port, arguments.redis_port)
    except (PaidanError, RuntimeError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
