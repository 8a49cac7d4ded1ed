import os

import pytest

from scripts import services

# On tiny networks, torch's threads mostly spin, and on a busy machine that is fifty times slower.
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def bootstrap():
    with services.kafka() as address:
        yield address


@pytest.fixture(scope="session")
def redis_url():
    with services.redis() as url:
        yield url
