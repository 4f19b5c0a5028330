"""Finds the Python files that a command's paths stand for."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from kernelsight.results import UsageError

_SUFFIXES = (".py", ".ipynb")
_SKIPPED = frozenset(["node_modules", "__pycache__", "site-packages", "dist-packages"])
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")

# Whether one `.gitignore` ignores an absolute path (True), takes it back (False) or says nothing.
_Ignores = Callable[[str], bool | None]
OnUnreadable = Callable[[Path, str], None]
"""Is given a folder that cannot be listed, or a Python file's link that leads nowhere, and the reason."""


def python_files(paths: Iterable[Path], on_unreadable: OnUnreadable | None = None) -> list[Path]:
    """Each named file, and the `.py` files below each named folder that git does not ignore; once each."""
    found: dict[str, Path] = {}
    for path in paths:
        if not os.path.exists(path):
            raise UsageError(f"no such file or folder: {path}")
        for file in files_below(path, on_unreadable) if path.is_dir() else [path]:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def files_below(top: Path, on_unreadable: OnUnreadable | None = None) -> Iterator[Path]:
    """Linked folders are followed last, so a folder that has several names goes by its own."""
    pending = [(top, _inherited(top))]
    linked: deque[tuple[Path, list[_Ignores]]] = deque()
    real_top = Path(os.path.realpath(top))
    seen = set(real_top.parents)  # A link that leads upwards would bring in all that lies beside `top`.
    while pending or linked:
        folder, rules = pending.pop() if pending else linked.popleft()
        if (real := Path(os.path.realpath(folder))) in seen:
            continue
        seen.add(real)
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError as error:
            if folder is top:
                raise UsageError(f"cannot read the folder {top}: {error.strerror}") from error
            if on_unreadable:
                on_unreadable(folder, f"cannot read the folder: {error.strerror}")
            continue
        if folder is not top and any(marker in entries for marker in _ENVIRONMENT_MARKERS):
            continue
        absolute = os.path.abspath(folder)
        if ".git" in entries:
            rules = []
        if ".gitignore" in entries:
            rules = [*rules, _read_rules(absolute)]
        folders: list[tuple[Path, list[_Ignores]]] = []
        for name, entry in sorted(entries.items()):
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                hidden = name.startswith(".") or name in _SKIPPED
                if not hidden and not _is_ignored(os.path.join(absolute, name, ""), rules):
                    (linked if entry.is_symlink() else folders).append((folder / name, rules))
            elif name.endswith(_SUFFIXES) and not _is_ignored(os.path.join(absolute, name), rules):
                if os.path.isfile(entry):
                    yield folder / name
                # Emacs locks a file with a hidden link that leads nowhere.
                elif on_unreadable and not os.path.exists(entry) and not name.startswith("."):
                    on_unreadable(folder / name, "the link leads to no file")
        pending.extend(reversed(folders))


def _inherited(folder: Path) -> list[_Ignores]:
    """The rules of the repository's folders above, less those that ignore the folder that was asked for."""
    absolute = Path(os.path.abspath(folder))
    rules = []
    for parent in absolute.parents:
        if os.path.isfile(parent / ".gitignore"):
            rules.append(_read_rules(str(parent)))
        if os.path.exists(parent / ".git"):
            return [rule for rule in reversed(rules) if not rule(os.path.join(absolute, ""))]
    return []


def _is_ignored(path: str, rules: list[_Ignores]) -> bool:
    verdicts = (rule(path) for rule in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _read_rules(folder: str) -> _Ignores:
    from pathspec import GitIgnoreSpec

    def is_pattern(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except ValueError:
            return False
        return True

    try:
        lines = Path(folder, ".gitignore").read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError:
        lines = []
    try:
        spec = GitIgnoreSpec.from_lines(lines)
    except ValueError:  # Git skips a pattern that it cannot read.
        spec = GitIgnoreSpec.from_lines(filter(is_pattern, lines))
    start = len(os.path.join(folder, ""))
    return lambda path: spec.check_file(path[start:]).include
