"""Runs the tutorial's `console` blocks, and compares what they print with what the page shows.

When the output is meant to change, this rewrites it in both languages:

    REFRESH_TUTORIAL=1 .venv/bin/pytest tests/docs/test_tutorial.py
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from models.store.folder import ModelFolder
from schemas.config import load_config
from scripts.deployment import Deployment, WorkerProcess, wait_for
from scripts.services import Kafka, Redis, free_port

ROOT = Path(__file__).parents[2]
ENGLISH, CHINESE = ROOT / "docs" / "tutorial.md", ROOT / "docs" / "tutorial.zh-CN.md"

STEP = re.compile(r"^\$ (?P<command>.+)\n(?P<output>(?:(?!\$ |```).*\n)*)", re.MULTILINE)
VERSION = r"\d{8}-[0-9a-f]{6}\b"
VARYING = [VERSION, r"process \d+", r"reports/[\w-]+"]
SHOWN_KAFKA = "localhost:9092"
LEFT_TO_A_PERSON = 4  # the exit status of `retrain --wait`


def steps(page):
    return STEP.findall(page.read_text(encoding="utf-8"))


def comparable(text):
    return re.sub("|".join(VARYING), "…", text)


class Terminal:
    """The reader's shell in var/tutorial. Like a reader, it lets each command take effect before the next."""

    def __init__(self, checkout, kafka, redis):
        (checkout / "examples").symlink_to(ROOT / "examples")
        self.folder, self.kafka = checkout / "var" / "tutorial", kafka
        self.folder.mkdir(parents=True)
        self.environment = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT),
            "PAIDAN_REDIS__URL": redis,
            "PAIDAN_MONITOR__PORT": "0",
            "PAIDAN_SIDECAR__PORT": str(free_port()),
        }
        self.system = None  # from when there is a paidan.toml
        self.newest_version = None

    def close(self):
        if self.system:
            self.system.__exit__()

    def run(self, command):
        """The command as the reader would type it, and its output."""
        command = re.sub(VERSION, lambda _: self.newest_version, command)
        if command.endswith("&"):
            self._start(command)
            return command, ""
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command.replace(SHOWN_KAFKA, self.kafka)],
            cwd=self.folder,
            env=os.environ | self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert done.returncode == (LEFT_TO_A_PERSON if "retrain" in command else 0), done.stdout
        if trained := re.search(rf"model promote \S+ ({VERSION})", done.stdout):
            self.newest_version = trained[1]
        if self.system:
            self._wait_until_idle()
        output = done.stdout.replace(self.kafka, SHOWN_KAFKA).replace(f"{self.folder}/", "")
        return command, re.sub(r"Password: \S+", "Password: …", output)

    def _start(self, command):
        if not self.system:
            self.system = Deployment(self.kafka, self.folder, self.folder / "model")
            self.system.config = load_config(self.folder / "paidan.toml")
            self.system.stream = self.system.config.streams["messages"]
        program, log = re.fullmatch(r"(.+) 2> (\S+) &", command).groups()
        shell = ["bash", "-c", f'cd "$0" && exec {program}', str(self.folder)]
        started = self.system.workers if program == "paidan worker" else self.system.sidecars
        started.append(WorkerProcess(shell, self.folder / log, self.environment))

    def _wait_until_idle(self):
        self.system.wait_until_drained()
        self.system.wait_until_corrected()
        self.system.wait_until_collected()
        (worker,), current = self.system.workers, ModelFolder(self.folder / "model").current()
        wait_for(lambda: worker.metric("paidan_model_info", version=current), "the current version to serve")


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    """It has a broker of its own, since the tutorial's topics have fixed names."""
    for name in [name for name in os.environ if name.startswith("PAIDAN_")]:
        monkeypatch.delenv(name)  # it could point the commands at a real cluster
    with Kafka(tmp_path) as kafka, Redis(tmp_path) as redis:
        terminal = Terminal(tmp_path, kafka.address, redis.url)
        try:
            yield terminal
        finally:
            terminal.close()


def rewrite(page, transcript):
    blocks = (f"$ {command}\n{output}" for command, output in transcript)
    page.write_text(STEP.sub(lambda _: next(blocks), page.read_text(encoding="utf-8")), encoding="utf-8")


@pytest.mark.slow
def test_the_commands_print_what_the_page_shows(terminal):
    transcript = [terminal.run(command) for command, _ in steps(ENGLISH)]

    # The prose tells this story, so new output must still bear it out.
    printed = "".join(output for _, output in transcript)
    assert re.search(r"citizen.messages.review +sample-construction-099 +环境保护", printed)
    assert re.search(r"dept.cheng-xiang-jian-she +sample-construction-099 +城乡建设 \S+ person", printed)
    assert re.search(r"citizen.messages.review +before ", printed)
    assert re.search(r"dept.cheng-xiang-jian-she +after +城乡建设", printed)

    if os.environ.get("REFRESH_TUTORIAL"):
        for page in (ENGLISH, CHINESE):
            rewrite(page, transcript)
    for (command, output), (_, shown) in zip(transcript, steps(ENGLISH), strict=True):
        assert comparable(output) == comparable(shown), f"{command}\nSee the top of this file to refresh."


def test_both_languages_have_the_same_commands_and_output():
    def blocks(page):
        return re.findall(r"^```.*?^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)

    assert blocks(ENGLISH)
    assert blocks(ENGLISH) == blocks(CHINESE)
