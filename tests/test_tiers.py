"""A test in the wrong tier fails, so `make quick` stays quick and works offline."""

import subprocess
import sys

import pytest
from huggingface_hub import constants as hub

from scripts import services
from tests.support.browser import chromium


@pytest.mark.parametrize("server", [services.Kafka, services.Redis])
def test_a_quick_test_cannot_start_a_server(server, tmp_path):
    with pytest.raises(RuntimeError, match="A quick test cannot"):
        server(tmp_path)


def test_a_quick_test_cannot_start_a_browser():
    with pytest.raises(RuntimeError, match="A quick test cannot"), chromium():
        pass


def test_a_quick_test_and_its_children_have_neither_the_hub_nor_its_cache():
    code = "from huggingface_hub import constants as hub; print(hub.is_offline_mode(), hub.HF_HUB_CACHE)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True /dev/null\n"
    assert (hub.is_offline_mode(), hub.HF_HUB_CACHE) == (True, "/dev/null")
