"""After each event, the workspace finds what a fresh one would. A block of 48 is an error."""

import shutil

import pytest

from kernelsight import Workspace
from kernelsight.source.index import Index

SITE = "env/lib/python3.12/site-packages"
KERNEL = """\
import triton
import triton.language as tl
from {} import WIDTH

@triton.jit
def fill(out):
    tl.store(out + tl.arange(0, WIDTH), 0.0)
"""


def sizes(width):
    return f"import triton.language as tl\nWIDTH = tl.constexpr({width})\n"


@pytest.fixture
def watch(write):
    """Gives a function that reports events by relative path, and counts the kernel's errors after them."""

    def start(imported, files, kernel="kernel.py"):
        root = write(files | {kernel: KERNEL.format(imported), "env/pyvenv.cfg": "", f"{SITE}/other.py": ""})
        workspace = Workspace(root, root / "env", editor=True)

        def errors_after(*events):
            for name in events:
                workspace.file_changed(root / name)
            found = workspace.check(root / kernel)
            assert found == Workspace(root, root / "env").check(root / kernel)
            return len(found.diagnostics)

        return errors_after

    return start


def retarget(link, target):
    link.unlink(missing_ok=True)
    link.symlink_to(target)


@pytest.mark.parametrize("events", [("pkg", "old", "new", "pkg"), ("pkg",)])
def test_a_package_swapped_for_another(watch, tmp_path, events):
    errors_after = watch("pkg.deep.sizes", {"pkg/deep/sizes.py": sizes(64), "new/deep/sizes.py": sizes(48)})
    assert errors_after() == 0
    (tmp_path / "pkg").rename(tmp_path / "old")
    (tmp_path / "new").rename(tmp_path / "pkg")
    assert errors_after(*events) == 1


def test_a_folder_of_scripts_deleted_and_remade(watch, write, tmp_path):
    errors_after = watch("sizes", {"exp-1/sizes.py": sizes(48)}, kernel="exp-1/kernel.py")
    assert errors_after() == 1
    shutil.rmtree(tmp_path / "exp-1")
    write({"exp-1/sizes.py": sizes(64), "exp-1/kernel.py": KERNEL.format("sizes")})
    assert errors_after("exp-1") == 0


@pytest.mark.parametrize("link", ["sizes.py", "middle.py"])
def test_a_linked_module_retargeted(watch, tmp_path, link):
    (tmp_path / "sizes.py").symlink_to("middle.py")
    (tmp_path / "middle.py").symlink_to("a/good.py")
    errors_after = watch("sizes", {"a/good.py": sizes(64), "a/bad.py": sizes(48)})
    assert errors_after() == 0
    retarget(tmp_path / link, "a/bad.py")
    assert errors_after(link) == 1
    shutil.rmtree(tmp_path / "a")
    assert errors_after("a") == 0


def test_a_linked_package_appears_grows_and_is_retargeted(watch, write, tmp_path):
    (tmp_path / "pkg").symlink_to("v-1")
    errors_after = watch("pkg.sizes", {"v-2/sizes.py": sizes(64)})
    assert errors_after() == 0
    write({"v-1/__init__.py": ""})
    assert errors_after("v-1") == 0
    write({"v-1/sizes.py": sizes(48)})
    assert errors_after("v-1/sizes.py") == 1
    retarget(tmp_path / "pkg", "v-2")
    assert errors_after("pkg") == 0


def test_a_package_installed_and_upgraded(watch, write, tmp_path):
    errors_after = watch("lib", {})
    assert errors_after() == 0
    write({f"{SITE}/lib/__init__.py": sizes(48), f"{SITE}/lib-1.dist-info/RECORD": ""})
    assert errors_after(f"{SITE}/lib-1.dist-info") == 1
    write({f"{SITE}/lib/__init__.py": sizes(64)})
    (tmp_path / SITE / "lib-1.dist-info").rename(tmp_path / SITE / "lib-2.dist-info")
    assert errors_after(f"{SITE}/lib-2.dist-info") == 0


def test_other_files_cost_nothing_and_a_new_module_keeps_the_parsed(write):
    root = write({"main.py": "X = 1", "log.txt": ""})
    index = Index(root)
    main = index.module_at(root / "main.py")
    assert "X" in main.bindings
    (root / "log.txt").unlink()
    write({"run-1/out.py": "", "__pycache__/main.pyc": ""})
    for name in ("log.txt", "run-1", "run-1/out.py", "__pycache__", "main.py"):
        index.file_changed(root / name)
    assert index.generation == 0
    index.file_changed(write({"new.py": ""}) / "new.py")
    assert (index.generation, index.module_at(root / "main.py")) == (1, main)


def test_words_follow_folders_and_links(write):
    root = write({"top/pkg/a.py": "old", "new/a.py": "fresh", "far/b.py": "old", "farther/b.py": "fresh"})
    top = root / "top"
    (top / "link").symlink_to(root / "far")
    index = Index(top)

    def files_with(word, *events):
        for name in events:
            index.file_changed(root / name)
        return [path.relative_to(top).as_posix() for path in index.words.files_with(top, word)]

    assert files_with("old") == ["link/b.py", "pkg/a.py"]
    shutil.rmtree(top / "pkg")
    (root / "new").rename(top / "pkg")
    assert files_with("fresh", "top/pkg") == ["pkg/a.py"]
    write({"far/b.py": "edited"})
    assert files_with("edited", "far/b.py") == ["link/b.py"]
    retarget(top / "link", root / "farther")
    assert files_with("fresh", "top/link") == ["link/b.py", "pkg/a.py"]
