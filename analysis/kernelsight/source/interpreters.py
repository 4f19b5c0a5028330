"""Which interpreter a name, link or shim stands for, learned without running it."""

import os
import re
import shutil
import sys
from pathlib import Path


def default_interpreter(root: Path) -> Path:
    """The activated environment, else the project's `.venv`, else the interpreter that runs us."""
    if active := os.environ.get("VIRTUAL_ENV"):
        return Path(active)
    conda = os.environ.get("CONDA_PREFIX")
    # Conda activates its base in every shell, which says nothing about this project.
    if conda and os.environ.get("CONDA_DEFAULT_ENV") != "base":
        return Path(conda)
    for folder in (root, *root.parents):
        if os.path.isfile(folder / ".venv" / "pyvenv.cfg"):
            return folder / ".venv"
        if os.path.exists(folder / ".git"):
            break
    return Path(conda or sys.executable)


def find_interpreter(python: Path, root: Path) -> Path | None:
    """The absolute path of an interpreter or environment, given as a path or a command."""
    found = python if os.path.exists(python) else shutil.which(python)
    if found is None:
        return None
    path = Path(os.path.abspath(found))
    shim = Path(os.path.realpath(path))
    return _behind_shim(shim, root) if shim.parent.name == "shims" else path


def prefix_of(python: Path) -> Path:
    """`sys.prefix`. As in Python, a link is followed unless it lies in a virtual environment."""
    if os.path.isdir(python):
        return _above_scripts(python)
    prefix = _above_scripts(python.parent)
    if os.path.isfile(prefix / "pyvenv.cfg"):
        return prefix
    target = _above_scripts(Path(os.path.realpath(python)).parent)
    return prefix if target == Path(os.path.realpath(prefix)) else target


def read_text(path: Path) -> str:
    """Empty if it cannot be read."""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def _above_scripts(folder: Path) -> Path:
    return folder.parent if folder.name in ("bin", "Scripts") else folder


def _behind_shim(shim: Path, root: Path) -> Path | None:
    """What pyenv would run in `root`. Another tool's shim is left as it is."""
    pyenv = shim.parent.parent
    if not os.path.isdir(pyenv / "versions"):
        return shim
    for version in _pyenv_versions(pyenv, root):
        folder = _pyenv_folder(pyenv / "versions", version)
        if version == "system":
            break
        if folder is None:
            return None
        if os.path.exists(folder / "bin" / shim.name):
            return folder / "bin" / shim.name
    others = [entry for entry in os.get_exec_path() if Path(os.path.realpath(entry)) != shim.parent]
    system = shutil.which(shim.name, path=os.pathsep.join(others))
    return Path(os.path.abspath(system)) if system else None


def _pyenv_versions(pyenv: Path, root: Path) -> list[str]:
    if chosen := os.environ.get("PYENV_VERSION"):
        return chosen.split(":")
    files = (folder / ".python-version" for folder in (root, *root.parents))
    text = read_text(next(filter(os.path.isfile, files), pyenv / "version"))
    return re.findall(r"^[ \t]*([^#\s]\S*)", text, re.MULTILINE)


def _pyenv_folder(versions: Path, version: str) -> Path | None:
    """`3.12` stands for the latest 3.12 that is installed."""
    if os.path.isdir(versions / version):
        return versions / version
    releases = {
        tuple(map(int, found[1].split(".")[1:])): folder
        for folder in versions.glob("*")
        if (found := re.fullmatch(rf"{re.escape(version)}((?:\.[0-9]+)+)", folder.name))
    }
    return releases[max(releases)] if releases else None
