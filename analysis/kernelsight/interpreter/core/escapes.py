"""What may change when a callback is handed to code that we cannot follow."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

from kernelsight.interpreter.core.frame import Frame, Scope
from kernelsight.interpreter.core.journal import Cells
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.objects.containers import OPEN, Dict, List

_MUTATORS = frozenset({"append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear"})

Change = tuple[tuple[str, ...], bool]
"""A variable and the attributes below it, and whether that place is rebound or else changed in place."""

_changes: WeakKeyDictionary[ast.AST, tuple[Change, ...]] = WeakKeyDictionary()


def changes_in(function: ast.AST) -> tuple[Change, ...]:
    if function not in _changes:
        _changes[function] = tuple(dict.fromkeys(_find_changes(function)))
    return _changes[function]


def _find_changes(function: ast.AST) -> Iterator[Change]:
    for node in ast.walk(function):
        if type(node) is ast.Nonlocal:
            yield from (((name,), True) for name in node.names)
        elif type(node) is ast.Attribute and type(node.ctx) is ast.Store:
            yield _path(node), True
        elif (type(node) is ast.Subscript and type(node.ctx) is ast.Store) or (
            type(node) is ast.Attribute and node.attr in _MUTATORS
        ):
            yield _path(node.value), False


def _path(node: ast.expr) -> tuple[str, ...]:
    if isinstance(node, ast.Attribute):
        return (*_path(node.value), node.attr)
    return (node.id if isinstance(node, ast.Name) else "",)


def forget_changes(frame: Frame, function: ast.AST, scope: Scope) -> None:
    """Forget what `function` changes among the variables of `scope`, as it may have run by now."""
    for path, rebinds in changes_in(function):
        holder: Scope | None = scope
        while holder is not None and path[0] not in holder:
            holder = holder.parent
        cells: Any = holder
        for name in path[:-1]:
            cells = getattr(frame.force(cells.get(name)), "attributes", None) if cells else None
        if not isinstance(cells, Cells) or path[-1] not in cells:
            continue
        value = frame.force(cells[path[-1]])
        if rebinds:
            # A tensor or an object is mostly replaced by one like it; a placeholder is not.
            if isinstance(value, List | Dict) or not hasattr(value, "escape"):
                frame.write(cells, path[-1], Opaque())
        elif isinstance(value, List):
            value.blur(frame, Opaque())
        elif isinstance(value, Dict):
            frame.write(value.cells, OPEN, True)
