import json
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from scripts.deployment import PAIDAN, WorkerProcess, wait_for
from scripts.services import free_port
from scripts.visitor import Visitor
from tests.support import toy


@pytest.mark.slow
def test_up_runs_the_whole_system_and_stops_all_of_it(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    monkeypatch.setenv("PAIDAN_CONFIG", str(tmp_path / "up" / "paidan.toml"))
    command = [sys.executable, "-m", "scripts.up", "--folder", tmp_path / "up", "--model", folder]
    ports = {"PAIDAN_MONITOR__PORT": "0", "PAIDAN_SIDECAR__PORT": str(free_port())}
    up = WorkerProcess([*command, "--kafka-port=0", "--redis-port=0"], tmp_path / "log", ports)

    def collected():
        found = json.loads(
            subprocess.run([*PAIDAN, "pool", "--json"], check=True, capture_output=True).stdout
        )
        return sum(found["predictions"].values()) + found["unsure"]

    try:
        wait_for(lambda: "Ctrl-C" in up.output or up.poll() is not None, "it to come up", 300)
        assert "Up." in up.output
        address, password = re.search(
            r"Sign in at (\S+)/ as admin, with the password (\S+)", up.output
        ).groups()
        assert Visitor(address).sign_in("admin", password).status == 303
        children = psutil.Process(up.pid).children()
        subprocess.run([*PAIDAN, "send", toy.write(tmp_path / "rows.jsonl", toy.rows(20))], check=True)
        wait_for(lambda: collected() == 20, "the messages to reach the pool")
    finally:
        code = up.stop()
    assert code == 0
    assert [child.is_running() for child in children] == [False] * 4
