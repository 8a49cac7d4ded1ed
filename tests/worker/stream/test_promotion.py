import pytest

from schemas.errors import PaidanError
from tests.support.learning import HEALTH
from worker.stream.promotion import route_check


def test_a_version_with_a_damaged_manifest_can_be_rolled_back(versions):
    first = versions.current()
    versions.promote("v1", "li")
    (versions.version_path("v1") / "manifest.json").write_text("{")
    assert versions.rollback("li", route_check(versions.path, None)) == first


def test_with_no_config_a_new_label_is_not_taken_to_have_a_route(versions):
    versions.promote("v4", "li", route_check(versions.path, None))
    with pytest.raises(PaidanError, match=f"adds {HEALTH}"):
        versions.promote("v5", "li", route_check(versions.path, None))
    assert versions.current() == "v4"
