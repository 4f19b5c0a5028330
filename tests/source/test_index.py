import importlib.metadata
import importlib.util
import os
import sys
from pathlib import Path

import pytest

from kernelsight.results import UsageError
from kernelsight.source.index import Index

SITE = "env/lib/python3.12/site-packages"
ENVIRONMENT = {"env/pyvenv.cfg": "home = /nowhere\n", "env/bin/python": "", f"{SITE}/torch/__init__.py": ""}


@pytest.fixture
def project(write):
    def make(files):
        root = write(ENVIRONMENT | files)
        return root, Index(root, root / "env/bin/python")

    return make


def resolved(root, index, importer, name, level=0):
    found = index.resolve(index.module_at(root / importer), name, level)
    return found and (found.name, found.path.relative_to(root).as_posix())


def test_each_folder_of_scripts_sees_its_own_neighbours(project):
    root, index = project(
        dict.fromkeys(["a/main.py", "a/utils.py", "b/main.py", "b/utils.py", "utils.py"], "")
    )
    assert resolved(root, index, "a/main.py", "utils") == ("utils", "a/utils.py")
    assert resolved(root, index, "b/main.py", "utils") == ("utils", "b/utils.py")


def test_packages_in_a_src_layout(project):
    inside = ["__init__.py", "torch.py", "util.py", "util.pyi", "fast.pyi", "native.so", "ops/mm.py"]
    files = ["lib/pyproject.toml", "lib/tests/test_a.py", *(f"lib/src/pkg/{name}" for name in inside)]
    root, index = project(dict.fromkeys(files, ""))
    mm = "lib/src/pkg/ops/mm.py"
    assert resolved(root, index, "lib/tests/test_a.py", "pkg.ops.mm") == ("pkg.ops.mm", mm)
    assert resolved(root, index, mm, "util", 2) == ("pkg.util", "lib/src/pkg/util.py")
    assert resolved(root, index, mm, "", 1) == ("pkg.ops", "lib/src/pkg/ops")
    assert resolved(root, index, mm, "pkg.fast") == ("pkg.fast", "lib/src/pkg/fast.pyi")
    assert resolved(root, index, mm, "pkg.native") is None
    assert resolved(root, index, mm, "x", 99) is None
    assert resolved(root, index, "lib/src/pkg/util.py", "torch") == ("torch", f"{SITE}/torch/__init__.py")


def test_a_namespace_package_spans_the_project_and_the_environment(project):
    root, index = project(
        {
            "deep/ns/mine/__init__.py": "from ns.mine.a import f",
            "deep/ns/mine/a.py": "",
            f"{SITE}/ns/theirs.py": "",
        }
    )
    mine = index.module_at(root / "deep/ns/mine/a.py")
    assert (mine.name, mine.in_environment) == ("ns.mine.a", False)
    assert index.resolve(mine, "ns.mine.a") is mine
    assert index.resolve(mine, "ns.theirs").in_environment
    assert index.resolve(mine, "ns").file.tree.body == []


def test_a_plain_folder_does_not_hide_a_package_or_the_standard_library(project):
    root, index = project({"main.py": "", "torch/notes.txt": "", "math/notes.txt": ""})
    assert resolved(root, index, "main.py", "torch") == ("torch", f"{SITE}/torch/__init__.py")
    assert resolved(root, index, "main.py", "math") is None


def test_editable_installs_are_read_and_not_run(project, tmp_path):
    marker = tmp_path / "ran"
    finder = (
        f"open({str(marker)!r}, 'w')\nMAPPING: dict[str, str] = {{'two': {str(tmp_path / 'y/code')!r}}}\n"
    )
    root, index = project(
        {
            "main.py": "",
            "x/one.py": "",
            "y/code/__init__.py": "",
            "y/code/part.py": "",
            f"{SITE}/one.pth": f"# note\nimport __editable___two_finder\n{tmp_path / 'x'}\n",
            f"{SITE}/__editable___two_finder.py": finder,
        }
    )
    assert resolved(root, index, "main.py", "one") == ("one", "x/one.py")
    assert resolved(root, index, "main.py", "two.part") == ("two.part", "y/code/part.py")
    assert not marker.exists()


@pytest.mark.parametrize(
    ("python", "site"),
    [
        ("conda/bin/python", "conda/lib/python3.11/site-packages"),
        ("conda/python.exe", "conda/Lib/site-packages"),
        ("venv/Scripts/python.exe", "venv/Lib/site-packages"),
    ],
)
def test_environment_layouts(write, python, site):
    root = write({python: "", f"{site}/Some_Thing-1.2+cpu.dist-info/METADATA": ""})
    index = Index(root, root / python)
    assert index.installed_version("some-thing") == "1.2+cpu"
    assert index.installed_version("some") is None


def test_agrees_with_the_running_interpreter(write):
    root = write({"main.py": ""})
    index = Index(root, Path(sys.executable))
    found = index.resolve(index.module_at(root / "main.py"), "_pytest.config")
    assert found.path.samefile(importlib.util.find_spec("_pytest.config").origin)
    assert index.installed_version("pytest") == importlib.metadata.version("pytest")


def test_buffers_override_the_disk_until_closed(project):
    root, index = project({"main.py": "", "a.py": "DISK = 1"})
    main = index.module_at(root / "main.py")
    on_disk = index.resolve(main, "a")
    assert index.set_buffer(root / "a.py", "TYPED = 1") is on_disk
    typed = index.resolve(main, "a")
    assert list(typed.bindings) == ["TYPED"]
    assert index.set_buffer(root / "a.py", "TYPED = 1") is None
    assert index.file_changed(root / "a.py") is None
    assert index.close_buffer(root / "a.py") is typed
    assert list(index.resolve(main, "a").bindings) == ["DISK"]


def test_created_and_deleted_files_change_what_imports_mean(project):
    root, index = project({"main.py": ""})
    main = index.module_at(root / "main.py")
    assert index.resolve(main, "new.a") is None
    (root / "new").mkdir()
    (root / "new/a.py").touch()
    index.file_changed(root / "new/a.py")
    created = index.resolve(main, "new.a")
    assert created.path == root / "new/a.py"
    created.path.unlink()
    assert index.file_changed(created.path) is created
    assert index.resolve(main, "new.a") is None
    index.set_buffer(root / "unsaved.py", "X = 1")
    assert list(index.resolve(main, "unsaved").bindings) == ["X"]
    assert index.generation == 3


def test_a_linked_file_is_one_module(project):
    root, index = project({"a.py": ""})
    (root / "link.py").symlink_to(root / "a.py")
    assert index.module_at(root / "a.py") is index.module_at(root / "link.py")


def test_missing_paths_are_usage_errors(project):
    root, index = project({})
    with pytest.raises(UsageError, match=r"no such file: .*gone\.py"):
        index.module_at(root / "gone.py")
    with pytest.raises(UsageError, match="no such Python interpreter"):
        Index(root, root / "gone/python")


def test_pythonpath_comes_between_the_script_and_the_installed(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(["first", str(tmp_path / "second")]))
    names = ["run/main.py", "run/a.py", "first/a.py", "first/b.py", "second/b.py", "second/c.py"]
    root, index = project(dict.fromkeys([*names, f"{SITE}/c.py", f"{SITE}/d.py"], ""))
    found = [resolved(root, index, "run/main.py", name)[1] for name in "abc"]
    assert found == ["run/a.py", "first/b.py", "second/c.py"]
    assert resolved(root, index, f"{SITE}/d.py", "c") == ("c", "second/c.py")


@pytest.mark.parametrize("workspace", ["", "work", "work/ns", "work/ns/ops"])
def test_a_checkout_comes_before_an_installed_copy_of_its_namespace(write, workspace):
    shared = ["ns/core/__init__.py", "ns/ops/add.py"]
    files = [*(f"work/{name}" for name in shared), *(f"{SITE}/{name}" for name in [*shared, "ns/built.py"])]
    root = write(ENVIRONMENT | dict.fromkeys([*files, "work/ns/pyproject.toml"], ""))
    index = Index(root / workspace, root / "env")
    assert resolved(root, index, "work/ns/ops/add.py", "ns.core") == ("ns.core", "work/ns/core/__init__.py")
    assert resolved(root, index, "work/ns/ops/add.py", "ns.built") == ("ns.built", f"{SITE}/ns/built.py")
    if workspace:
        assert resolved(root, index, f"{SITE}/ns/built.py", "ns.core")[1] == "work/ns/core/__init__.py"


def test_typing_an_import_can_make_a_namespace_package(project):
    root, index = project({"deep/ns/a.py": "", "deep/ns/b.py": ""})
    assert index.module_at(root / "deep/ns/a.py").name == "a"
    index.set_buffer(root / "deep/ns/a.py", "import ns.b")
    assert resolved(root, index, "deep/ns/a.py", "ns.b")[1] == "deep/ns/b.py"
    assert index.module_at(root / "deep/ns/a.py").name == "ns.a"
