import os
import subprocess
import sys
from pathlib import Path

import pytest

from kernelsight.source.environment import Environment


@pytest.fixture(autouse=True)
def nothing_active(monkeypatch, tmp_path):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PYENV_VERSION", "PYTHONUSERBASE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


def installation(prefix, version="3.12"):
    return {f"{prefix}/bin/python": "", f"{prefix}/lib/python{version}/site-packages/a.py": ""}


def sites(root, python=None, project=""):
    environment = Environment(python and root / python, root / project)
    return [folder.relative_to(root).as_posix() for folder in environment.site_packages]


@pytest.mark.parametrize("options", [[], ["--system-site-packages"]])
def test_a_virtual_environment_and_a_link_to_it_agree_with_python(tmp_path, options):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", *options, tmp_path / "env"], check=True)
    (tmp_path / "link").symlink_to(tmp_path / "env/bin/python")
    for python in (tmp_path / "env/bin/python", tmp_path / "link"):
        printed = subprocess.check_output(
            [python, "-c", "import sys; print(*sys.path, sep='\\n')"], text=True
        )
        expected = [Path(line) for line in printed.splitlines() if line.endswith("-packages")]
        assert list(Environment(python, tmp_path).site_packages) == expected


def test_a_link_leads_to_its_installation(write):
    root = write(installation("opt/python") | installation("home/tools", "3.9"))
    (root / "home/tools/bin/python3").symlink_to(root / "opt/python/bin/python")
    assert sites(root, "home/tools/bin/python3") == ["opt/python/lib/python3.12/site-packages"]


def test_debian_searches_the_user_then_usr_local_then_usr(write):
    order = [
        "home/.local/lib/python3.11/site-packages",
        "usr/local/lib/python3.11/dist-packages",
        "usr/lib/python3/dist-packages",
        "usr/lib/python3.11/dist-packages",
    ]
    others = ["usr/local/lib/python3.12/dist-packages", "usr/local/lib/python3.11/site-packages"]
    root = write({f"{folder}/a.py": "" for folder in order + others} | {"usr/bin/python3.11": ""})
    assert sites(root, "usr/bin/python3.11") == order


def test_a_pyenv_shim_stands_for_the_selected_version(write, monkeypatch):
    files = {"pyenv/shims/python": "", "pyenv/version": "3.11.9\n", "app/.python-version": "# pin\n3.12\n"}
    for version in ("3.11.9", "3.12.9", "3.12.10", "mine"):
        files |= installation(f"pyenv/versions/{version}")
    root = write(files | installation("system"))

    def selected(project):
        return Environment(root / "pyenv/shims/python", root / project).prefix.name

    assert (selected(""), selected("app/deep")) == ("3.11.9", "3.12.10")
    monkeypatch.setenv("PYENV_VERSION", "mine:3.11.9")
    assert selected("app") == "mine"
    monkeypatch.setenv("PYENV_VERSION", "system")
    monkeypatch.setenv("PATH", os.pathsep.join([str(root / "pyenv/shims"), str(root / "system/bin")]))
    for name in ("pyenv/shims/python", "system/bin/python"):
        (root / name).chmod(0o755)
    assert selected("app") == "system"
    monkeypatch.setenv("PYENV_VERSION", "3.7")
    assert not Environment(root / "pyenv/shims/python", root).exists


def test_the_default_is_the_activated_environment_else_the_projects(write, monkeypatch):
    files = installation("app/.venv") | installation("conda") | installation("active")
    root = write(files | {"app/.venv/pyvenv.cfg": "", "app/vendored/.git/HEAD": ""})

    def chosen(project="app/deep"):
        return Environment(None, root / project).prefix.name

    assert chosen() == ".venv"
    monkeypatch.setenv("CONDA_PREFIX", str(root / "conda"))
    assert chosen() == "conda"
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert (chosen(), chosen("app/vendored")) == (".venv", "conda")
    monkeypatch.setenv("VIRTUAL_ENV", str(root / "active"))
    assert chosen() == "active"


def test_it_is_current_until_an_installation_begins_or_ends(write):
    root = write(installation("env"))
    record = "env/lib/python3.12/site-packages/Triton_ROCm-3.9.0.dist-info"
    environment = Environment(root / "env", root)
    write({"env/lib/python3.12/site-packages/__pycache__/a.pyc": ""})
    assert environment.current() is environment
    write({f"{record}/METADATA": ""})
    begun = environment.current()
    assert (environment.installed_version("triton-rocm"), begun.installed_version("triton-rocm")) == (
        None,
        "3.9.0",
    )
    write({f"{record}/RECORD": ""})
    assert begun.current() is not begun
