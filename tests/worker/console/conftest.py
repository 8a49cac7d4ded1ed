import shutil
from contextlib import contextmanager

import pytest

from scripts.deployment import Deployment
from tests.support.console import DEPARTMENTS, PASSWORD, TO_A_PERSON, UNDECIDED, apart
from tests.support.learning import with_redis
from worker.console.accounts import Accounts
from worker.state.desk import Desk


@contextmanager
def console(bootstrap, redis_url, first_model, home):
    """A worker and a sidecar for two streams. A rule sends chosen messages to review, whatever the model."""
    with Deployment(bootstrap, home, shutil.copytree(first_model, home / "model")) as city:
        city.table |= {
            "redis": {"url": redis_url},
            "sidecar": {"interval_seconds": 0.5},
            "learning": {"niceness": 0, "audits_per_day": 1000},
            "gate": {"min_rows": 30, "dispatch_loss": 1.0, "accuracy_loss": 1.0},
            "console": {"undo_seconds": 0},
        }
        streams, routes = city.table["streams"], city.settings["routes"]
        streams["news"] = city.settings | {"topic": f"{city.prefix}.news", "routes": dict(routes)}
        streams["news"]["envelope"] = "debezium"  # which takes a flat row too
        routes |= dict.fromkeys(DEPARTMENTS, f"{city.prefix}.others")
        for stream in streams.values():
            stream["routes"][UNDECIDED] = f"{stream['topic']}.review"
            stream["rules"] = [{"name": "asked", "keywords": [TO_A_PERSON], "label": UNDECIDED}]
        apart(city.create)
        city.start_worker(), city.start_sidecar()
        for name, role in (("op", "operator"), ("li", "reviewer"), ("王芳", "reviewer")):
            Accounts(city.config.console).add(name, role, PASSWORD, "the test")
        city.address = f"http://127.0.0.1:{city.sidecars[0].wait_for_event('monitoring')['port']}"
        city.workers[0].wait_for_event("corrections assigned", 2)
        yield city
        assert not city.sidecars[0].events("a console page failed")


@pytest.fixture
def own_city(bootstrap, redis_url, first_model, tmp_path):
    """For a test that counts messages, changes the model or stops a process. It takes seconds to start."""
    with console(bootstrap, redis_url, first_model, tmp_path) as city:
        yield city


@pytest.fixture(scope="module")
def running(bootstrap, redis_url, first_model, tmp_path_factory):
    with console(bootstrap, redis_url, first_model, tmp_path_factory.mktemp("console")) as city:
        yield city


@pytest.fixture
def city(running):
    """Shared with the file's other tests, in any order. Nothing waits for review."""

    async def clear(client, config, _):
        for name in config.streams:
            desk = Desk(client, config, name, "review")
            await desk.drop(await desk.waiting())

    apart(with_redis, running, clear)
    return running
