"""What the containers would run, run without them; and running with no network."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from schemas.config import load_config
from scripts.deployment import WorkerProcess
from scripts.services import free_port
from tests.support import toy
from worker.cli.demo import SAMPLE

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]

LOOPBACK_ONLY = """
import os, sys

def loopback_only(event, details):
    if event in ("socket.getaddrinfo", "socket.connect"):
        host = details[0] if event == "socket.getaddrinfo" else details[1][0]
        if host not in ("127.0.0.1", "localhost"):
            print("reached for", host, file=sys.stderr, flush=True)
            os._exit(3)  # before anything is sent, and past any library's fallback

sys.addaudithook(loopback_only)
"""


def test_published_ports_are_on_loopback_and_the_image_is_not_root():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)
    assert re.findall(r"^USER (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE) == ["10001"]


@pytest.fixture
def first_start(city, tmp_path, monkeypatch):
    """A service's command, changed only in addresses and in names that keep a shared broker's tests apart."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PAIDAN_KAFKA__GROUP", city.prefix)
    monkeypatch.setenv("RECIPE", "fast")
    here = {"/usr/local/bin/first-start.sh": ROOT / "deploy/first-start.sh", "/messages": SAMPLE}
    here |= {"kafka:19092": city.bootstrap, "news.articles": f"{city.prefix}.news"}
    return lambda service: [here.get(word, word) for word in SERVICES[service]["command"]]


def test_the_news_profile_sets_up_a_stream_of_its_own(city, first_start, tmp_path):
    subprocess.run(first_start("news-first-start"), check=True)
    city.config = load_config(tmp_path / "paidan.toml")
    assert {name: stream.topic for name, stream in city.config.streams.items()} == {
        "news": f"{city.prefix}.news"
    }
    assert city.lag("news") == 0


def test_the_first_start_trains_on_every_kind_of_file_with_the_encoder_folder(tmp_path):
    wanted = ["a b.json", "b.ods", "c.html", "d.txt", "e.xls", "f.csv.gz", "导出"]
    (files := tmp_path / "files").mkdir()
    for name in [*wanted, "README.md", ".DS_Store", "~$e.xls", "Thumbs.db"]:
        (files / name).touch()
    (tmp_path / "paidan").write_text('#!/bin/sh\nprintf "%s\\n" "$@"')
    (tmp_path / "paidan").chmod(0o755)
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "ENCODER": "/encoder"}
    command = ["sh", ROOT / "deploy/first-start.sh", files, "kafka"]
    words = subprocess.check_output(command, cwd=tmp_path, env=env, encoding="utf-8").splitlines()
    assert words[words.index("--encoder") + 1 : words.index("init")] == [
        "/encoder",
        *(str(files / name) for name in wanted),
    ]


@pytest.mark.parametrize("service", ["first-start", "news-first-start", "sidecar"])
def test_whatever_trains_gets_the_mirror_and_the_encoder_folder(service):
    environment = SERVICES[service]["environment"]
    assert environment["HF_ENDPOINT"] is None  # an empty string would replace the default address
    assert environment["ENCODER"] == "${ENCODER_FOLDER:+/encoder}"
    assert "${ENCODER_FOLDER:-no-encoder}:/encoder:ro" in SERVICES[service]["volumes"]


def test_the_containers_commands(city, first_start, redis_url, tmp_path, monkeypatch):
    monkeypatch.setenv("PAIDAN_STREAMS__MESSAGES__TOPIC", city.prefix)
    said = [subprocess.check_output(first_start("first-start")) for _ in range(2)]
    assert said[1] == b"Using paidan.toml as it is.\nThe topics are ready.\n"

    city.config = load_config(tmp_path / "paidan.toml")
    worker = WorkerProcess(SERVICES["worker"]["command"], tmp_path / "log", {"PAIDAN_MONITOR__PORT": "0"})
    city.workers.append(worker)
    port = str(worker.wait_for_event("monitoring")["port"])
    health_check = [word.replace("9464", port) for word in SERVICES["worker"]["healthcheck"]["test"][1:]]
    subprocess.run(["paidan", "send", SAMPLE / "health.jsonl"], check=True)
    city.wait_until_drained()
    assert city.committed() == len((SAMPLE / "health.jsonl").read_bytes().splitlines())
    assert subprocess.run(health_check).returncode == 0

    port = str(free_port())
    addresses = {"PAIDAN_SIDECAR__PORT": port, "PAIDAN_REDIS__URL": redis_url}
    city.sidecars.append(WorkerProcess(SERVICES["sidecar"]["command"], tmp_path / "sidecar.log", addresses))
    city.sidecars[0].wait_for_event("monitoring")
    subprocess.run(
        [word.replace("9470", port) for word in SERVICES["sidecar"]["healthcheck"]["test"][1:]], check=True
    )
    assert worker.stop() == 0
    assert subprocess.run(health_check, capture_output=True).returncode == 1


@pytest.mark.slow  # the demo starts a broker
def test_training_from_a_local_encoder_and_routing_reach_for_no_other_host(paidan, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(LOOPBACK_ONLY)
    guarded = {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)]), "OMP_NUM_THREADS": "1"}
    lookup = [sys.executable, "-c", "import sys; sys.audit('socket.getaddrinfo', 'elsewhere')"]
    assert subprocess.run(lookup, env=os.environ | guarded, capture_output=True).returncode == 3

    encoder = toy.encoder(tmp_path / "encoder")
    recipe = toy.recipe(tmp_path / "recipe.toml", toy.bert("not-on-this-machine", epochs=1))
    rows = toy.write(tmp_path / "rows.jsonl", toy.rows(150))
    paidan("train", rows, "--out", "model", "--recipe", recipe, "--encoder", encoder, **guarded)
    encoder.rename(tmp_path / "elsewhere")
    assert "150 of 150 messages arrived" in paidan("demo", "--model", "model", "--messages", rows, **guarded)
