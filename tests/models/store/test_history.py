import shutil

import pytest
from msgspec.structs import replace

from models.store.folder import ModelFolder
from schemas.errors import PaidanError
from tests.support.learning import HEALTH
from worker.stream.promotion import route_check


@pytest.fixture
def versions(folder):
    """The trained version, which is current, and copies of it named v1 to v5."""
    found = ModelFolder(folder)
    first = found.manifest()
    for number in range(1, 6):
        staged = shutil.copytree(found.version_path(first.version), folder / "staged")
        labels = (*first.labels, HEALTH) if number == 5 else first.labels
        found.add(staged, replace(first, version=f"v{number}", created=f"9999-01-0{number}", labels=labels))
    return found


def test_each_rollback_goes_one_further_back_and_is_recorded(versions):
    first = versions.current()
    versions.promote("v1", "li")
    versions.promote("v3", "li")
    assert [versions.rollback("wang"), versions.rollback("zhao")] == ["v1", first]
    with pytest.raises(PaidanError, match="no earlier version"):
        versions.rollback("zhao")
    moves = [(move.action, move.version, move.by) for move in versions.history().moves[2:]]
    assert moves == [("promote", "v3", "li"), ("rollback", "v1", "wang"), ("rollback", first, "zhao")]
    assert versions.history().rolled_back() == {"v1", "v3"}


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


def test_pruning_spares_what_is_current_before_it_newest_or_being_served(versions):
    first = versions.current()
    versions.promote("v1", "li")
    versions.promote("v2", "li")
    with versions.hold("v3"):
        assert versions.prune(keep=1, spare=["v4"]) == [first]
    assert not versions.rows_path(first).exists()
    assert versions.prune(keep=1) == ["v3", "v4"]
    assert [manifest.version for manifest in versions.versions()] == ["v1", "v2", "v5"]
