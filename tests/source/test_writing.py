import os
import resource
import sys
from contextlib import contextmanager

import pytest

from kernelsight.files import write_file


@contextmanager
def room_for(size):
    """Writing past this offset fails, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(params=["alone", "hard link", "symbolic link"])
def names(request, tmp_path):
    """The name to write to, and another name of the same file."""
    real, link = tmp_path / "real.py", tmp_path / "link.py"
    real.write_bytes(b"old" * 100)
    if request.param == "alone":
        return real, real
    (link.hardlink_to if request.param == "hard link" else link.symlink_to)(real)
    return link, real


@pytest.mark.parametrize("data", [b"", b"shorter", b"longer" * 100])
def test_it_stays_the_same_file(names, data):
    path, other = names
    other.chmod(0o751)
    if os.geteuid() == 0:
        os.chown(other, 1234, 5678)
    os.utime(other, (0, 0))
    before, was_link = other.stat(), path.is_symlink()
    write_file(path, data, replace=True)
    after = other.stat()
    assert (other.read_bytes(), path.samefile(other), path.is_symlink()) == (data, True, was_link)
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert after.st_mtime > 0
    assert set(path.parent.iterdir()) == {path, other}


@pytest.mark.parametrize(("size", "room"), [(1000, 500), (1000, 100), (200, 100)])
def test_a_full_disk_leaves_the_old_contents(names, size, room):
    path, other = names
    with pytest.raises(OSError, match="too large"), room_for(room):
        write_file(path, b"x" * size, replace=True)
    assert other.read_bytes() == b"old" * 100
    assert set(path.parent.iterdir()) == {path, other}


def test_a_full_disk_leaves_no_half_of_a_new_file(tmp_path):
    with pytest.raises(OSError, match="too large"), room_for(10):
        write_file(tmp_path / "new.py", b"x" * 100, replace=False)
    assert not list(tmp_path.iterdir())


def test_a_file_is_replaced_only_on_request(names):
    with pytest.raises(FileExistsError):
        write_file(names[0], b"new", replace=False)
    assert names[1].read_bytes() == b"old" * 100


def test_the_last_check_can_keep_the_old_contents(names):
    with pytest.raises(SystemExit):
        write_file(names[0], b"new", replace=True, last_check=sys.exit)
    assert names[1].read_bytes() == b"old" * 100


def test_a_file_whose_owner_we_cannot_give_away_is_written_in_place(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    path = tmp_path / "theirs.py"
    path.write_bytes(b"old")
    inode = path.stat().st_ino
    monkeypatch.setattr(os, "chown", refuse)
    write_file(path, b"newer", replace=True)
    assert (path.read_bytes(), path.stat().st_ino) == (b"newer", inode)
