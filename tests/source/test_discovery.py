import os
import subprocess

import pytest

from kernelsight.results import UsageError
from kernelsight.source.discovery import python_files


def relative(root, *paths):
    return sorted(file.relative_to(root).as_posix() for file in python_files([root / p for p in paths]))


def test_ignores_what_git_ignores(write):
    files = [
        "a.py",
        "top.py",
        "build/b.py",
        "pkg/top.py",
        "pkg/x_gen.py",
        "pkg/keep_gen.py",
        "pkg/build/c.py",
    ]
    rules = {".gitignore": "build/\n*_gen.py\n/top.py\n", "pkg/.gitignore": "!keep_gen.py\n"}
    root = write(dict.fromkeys(files, "") | rules)
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    for folder in (".", "pkg"):
        command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore", f"{folder}/*.py"]
        listed = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True)
        assert relative(root, folder) == sorted(listed.stdout.split())
    assert relative(root, "build", "top.py") == ["build/b.py", "top.py"]


def test_skips_environments_and_lists_a_file_once(write):
    root = write(
        dict.fromkeys(["a.py", ".hidden/b.py", "env/pyvenv.cfg", "env/c.py", "node_modules/d.py"], "")
    )
    (root / "loop").symlink_to(root)
    assert relative(root, ".", "a.py", "env/c.py") == ["a.py", "env/c.py"]


def test_a_missing_path_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="no such file or folder"):
        python_files([tmp_path / "gone"])


def test_follows_linked_folders_once_and_never_upwards(write):
    root = write(dict.fromkeys(["top/real/a.py", "outside/b.py", "outside/deep/c.py", "beside.py"], ""))
    links = {"top/alias": "top/real", "top/one": "outside", "top/two": "outside", "outside/back": "top"}
    for link, target in (links | {"top/up": ".", "top/self": "top/self", "top/gone": "nowhere"}).items():
        (root / link).symlink_to(root / target)
    assert relative(root, "top") == ["top/one/b.py", "top/one/deep/c.py", "top/real/a.py"]


def test_says_what_it_cannot_read(write, monkeypatch):
    root = write({"a.py": "", "locked/b.py": ""})
    for name in ("gone.py", ".#a.py"):
        (root / name).symlink_to("nowhere")
    scandir = os.scandir

    def refusing(folder):  # Permissions do not stop root.
        if folder == root / "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)
    unreadable = {}
    assert python_files([root], unreadable.__setitem__) == [root / "a.py"]
    assert unreadable == {
        root / "gone.py": "the link leads to no file",
        root / "locked": "cannot read the folder: Permission denied",
    }
