"""`make quick` leaves out the slow tests, which need a server, a browser or a download.

A test is slow if it uses one of SLOW_FIXTURES, even through another fixture, or has `@pytest.mark.slow`.
Any other test can neither start a server nor load a model from the hub, so in the wrong tier it fails.
"""

import os

import pytest
from huggingface_hub import constants as hub

from scripts.services import REFUSAL

SLOW_FIXTURES = {"bootstrap", "broker", "redis_url", "browser"}


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A hook rather than a fixture, so that it also covers session fixtures."""
    with pytest.MonkeyPatch.context() as patch:
        if item.get_closest_marker("slow"):
            return (yield)
        patch.setenv(REFUSAL, "A quick test cannot start a server or a browser. Give it @pytest.mark.slow.")
        # With no cache, or a test would pass only where an earlier download is kept.
        for name, value in (("HF_HUB_OFFLINE", True), ("HF_HUB_CACHE", os.devnull)):
            patch.setattr(hub, name, value)  # it read the environment when it was imported
            patch.setenv(name, str(value))  # for child processes
        return (yield)
