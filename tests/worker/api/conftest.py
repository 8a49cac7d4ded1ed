import json
import signal
import socket
from http.client import HTTPConnection, HTTPResponse

import pytest
import tomli_w

from scripts.deployment import PAIDAN, WorkerProcess, wait_for
from tests.support import toy
from training.train import train
from worker.cli.init import config_table


class Server(WorkerProcess):
    """`paidan serve` on a free port of loopback."""

    path = "/streams/messages/classify"

    def __init__(self, config, program, env):
        command = [*program, "serve", "--config", str(config), "--port", "0"]
        super().__init__(command, config.with_name("serve.log"), env)
        self.port = self.wait_for_event("listening")["port"]

    def ask(self, method, path, body=None, headers=None):
        """Sends the request, and returns the connection that its answer will come on."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, body, headers or {})
        return connection

    def begin(self, body, path=None, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body, ensure_ascii=False).encode()
        return self.ask("POST", path or self.path, body, headers)

    def answer(self, connection):
        if isinstance(connection, socket.socket):
            response = HTTPResponse(connection)
            response.begin()
        else:
            response = connection.getresponse()
        response.body = response.read()
        connection.close()
        is_json = response.headers["Content-Type"] == "application/json"
        response.json = json.loads(response.body) if is_json else None
        return response

    def post(self, *arguments, **options):
        return self.answer(self.begin(*arguments, **options))

    def get(self, path, headers=None):
        response = self.answer(self.ask("GET", path, headers=headers))
        return response.status, response.body.decode()

    def send_raw(self, rest):
        """A socket that has sent the start of a request, and then `rest`."""
        client = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        client.sendall(f"POST {self.path} HTTP/1.1\r\nHost: localhost\r\n".encode() + rest)
        return client

    def wait_for_queue(self, length):
        wait_for(lambda: self.metric("paidan_waiting_messages") == length, f"a queue of {length}", 30)


@pytest.fixture
def table(folder):
    """The config, for a test to change. The test fails if anything connects to its Kafka or Redis."""
    with socket.create_server(("127.0.0.1", 0)) as trap:
        address = f"127.0.0.1:{trap.getsockname()[1]}"
        table = config_table(folder, address, "messages", "in")
        yield table | {"redis": {"url": f"redis://{address}"}, "worker": {}, "serve": {}}
        trap.setblocking(False)
        with pytest.raises(BlockingIOError):
            trap.accept()


@pytest.fixture
def serve(table, tmp_path):
    servers = []

    def start(program=PAIDAN, config=None, ready=True, **env):
        if not config:
            config = tmp_path / "paidan.toml"
            config.write_text(tomli_w.dumps(table), encoding="utf-8")
        servers.append(Server(config, program, {"GATE": str(tmp_path / "gate")} | env))
        if ready:
            servers[-1].wait_for_event("ready")
        return servers[-1]

    yield start
    for server in servers:
        server.stop(signal.SIGKILL)


@pytest.fixture
def swap_model(folder, tmp_path):
    """Makes a new version current, and returns it once the server has changed over."""

    def swap(server):
        version = train([toy.write(tmp_path / "new.jsonl", toy.rows(200))], folder, "fast").version
        (folder / "current").write_text(version)
        server.wait_for_event("model ready", 2)
        return version

    return swap
