import pytest

from scripts import services


@pytest.fixture(scope="session")
def bootstrap():
    with services.kafka() as address:
        yield address


@pytest.fixture(scope="session")
def redis_url():
    with services.redis() as url:
        yield url
