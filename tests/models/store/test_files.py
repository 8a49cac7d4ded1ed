import pytest

from models.store.files import atomic_write, lock, write_whole


def test_a_write_that_fails_keeps_the_old_file_and_leaves_no_part(tmp_path):
    path = tmp_path / "rows"
    write_whole(path, b"old")
    with pytest.raises(OSError, match="disk full"), atomic_write(path) as partial:
        partial.write_bytes(b"ne")
        raise OSError("disk full")
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {"rows": b"old"}


def test_a_rewritten_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "rows"
    write_whole(path, b"old")
    path.chmod(0o640)
    write_whole(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o640)


def test_sharers_keep_out_a_sole_holder_until_the_last_has_closed(tmp_path):
    path = tmp_path / "manifest"
    path.write_bytes(b"kept")
    with lock(path, shared=True):
        lock(path, shared=True, wait=False).close()
        with pytest.raises(BlockingIOError):
            lock(path, wait=False)
    with lock(path, wait=False), pytest.raises(BlockingIOError):
        lock(path, shared=True, wait=False)
    assert path.read_bytes() == b"kept"


def test_a_private_file_is_private_before_its_first_byte(tmp_path):
    path = tmp_path / "rows"
    for loose in (path, tmp_path / "rows.partial"):
        loose.touch()
        loose.chmod(0o666)
    with atomic_write(path, private=True) as partial:
        assert partial.stat().st_mode & 0o777 == 0o600
        partial.write_bytes(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
