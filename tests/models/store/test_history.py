import pytest

from schemas.errors import PaidanError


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


def test_pruning_spares_what_is_current_before_it_newest_or_being_served(versions):
    first = versions.current()
    versions.promote("v1", "li")
    versions.promote("v2", "li")
    with versions.hold("v3"):
        assert versions.prune(keep=1, spare=["v4"]) == [first]
    assert not versions.rows_path(first).exists()
    assert versions.prune(keep=1) == ["v3", "v4"]
    assert [manifest.version for manifest in versions.versions()] == ["v1", "v2", "v5"]
