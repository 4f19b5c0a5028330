"""Whether an entry is one that users call, or a step that its own package calls."""

from __future__ import annotations

from kernelsight.source.index import Index
from kernelsight.source.module import Module


def is_internal(index: Index, module: Module, name: str) -> bool:
    """Other modules of its package use it, and no `__init__.py` offers it. Their checks come before it.

    It reads the project, so ask it last.
    """
    depth = module.name.count(".") + module.is_package
    if not depth or depth > len(module.path.parents):
        return False
    package = module.path.parents[depth - 1]
    naming = index.words.files_with(index.project_of(module), name)
    others = [path for path in naming if path != module.path and path.is_relative_to(package)]
    if any(path.name == "__init__.py" for path in others):
        return False
    return any(not path.name.startswith("test_") for path in others)
