"""What a stored value is computed from, found by following a kernel's assignments backwards."""

from __future__ import annotations

import ast
from collections.abc import Iterator

_Names = dict[str, frozenset[ast.AST]]


class Sources:
    """For each call in a function, the calls and parameters whose results can reach its arguments."""

    def __init__(self, function: ast.FunctionDef) -> None:
        self._at: dict[ast.AST, _Names] = {}
        parameters = (each for each in ast.walk(function.args) if isinstance(each, ast.arg))
        self._block(function.body, {each.arg: frozenset([each]) for each in parameters}, frozenset())

    def of_stored(self, store: ast.AST) -> frozenset[ast.AST] | None:
        """None if this is no store of the function."""
        if store not in self._at or not isinstance(store, ast.Call):
            return None
        values = [*store.args[1:2], *(each.value for each in store.keywords if each.arg == "value")]
        return _read(values[0], self._at[store]) if values else None

    def _block(self, body: list[ast.stmt], names: _Names, tests: frozenset[ast.AST]) -> _Names:
        """`tests` decide whether the block runs, and so bear on all that it assigns."""
        for statement in body:
            if isinstance(statement, ast.If):
                inner = tests | _read(statement.test, names)
                names = _joined(
                    *(self._block(side, names, inner) for side in (statement.body, statement.orelse))
                )
            elif isinstance(statement, ast.For | ast.While):
                head = statement.iter if isinstance(statement, ast.For) else statement.test
                before = None
                while before != names:
                    before, inner = names, tests | _read(head, names)
                    bound = _stored(statement.target) if isinstance(statement, ast.For) else ()
                    names = _joined(
                        names, self._block(statement.body, names | dict.fromkeys(bound, inner), inner)
                    )
            else:
                self._at |= {node: names for node in ast.walk(statement) if isinstance(node, ast.Call)}
                for target, value in _assignments(statement):
                    names = names | dict.fromkeys(_stored(target), tests | _read(value, names))
        return names


def _assignments(statement: ast.stmt) -> list[tuple[ast.AST, ast.AST]]:
    match statement:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            return list(zip(targets, values, strict=True))
    return [(statement, statement)]


def _stored(node: ast.AST) -> Iterator[str]:
    return (
        each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    )


def _read(node: ast.AST, names: _Names) -> frozenset[ast.AST]:
    if isinstance(node, ast.Name):
        return frozenset() if isinstance(node.ctx, ast.Store) else names.get(node.id, frozenset())
    # `block.dtype` and `pointer.dtype.element_ty` say nothing of the values.
    if isinstance(node, ast.Attribute) and node.attr in ("dtype", "type", "shape"):
        return frozenset()
    own: set[ast.AST] = {node} if isinstance(node, ast.Call) else set()
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        own.update(names.get(node.target.id, ()))
    return frozenset(own.union(*(_read(child, names) for child in ast.iter_child_nodes(node))))


def _joined(left: _Names, right: _Names) -> _Names:
    return left | {name: sources | left.get(name, sources) for name, sources in right.items()}
