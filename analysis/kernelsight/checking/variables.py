"""Where a function's text reads and binds its variables."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache


class Variables:
    """Nested functions count as part of the text, so a closure's read is a read."""

    def __init__(self, function: ast.AST) -> None:
        self.reads: dict[str, list[ast.Name]] = defaultdict(list)
        self.stores: dict[str, list[ast.Name]] = defaultdict(list)
        self.parents: dict[ast.AST, ast.AST] = {}
        self.statements: list[ast.stmt] = []
        pending = [function]
        for node in pending:
            for child in ast.iter_child_nodes(node):
                self.parents[child] = node
                if type(child) is ast.Name:
                    if type(child.ctx) is ast.Store:
                        self.stores[child.id].append(child)
                    if type(child.ctx) is not ast.Store or type(node) is ast.AugAssign:
                        self.reads[child.id].append(child)
                else:
                    pending.append(child)
                    if isinstance(child, ast.stmt):
                        self.statements.append(child)

    def around(self, node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Each node that holds this one, innermost first, with the child through which it does."""
        while parent := self.parents.get(node):
            yield parent, node
            node = parent

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        blocks = (getattr(self.parents[statement], part, ()) for part in ("body", "orelse", "finalbody"))
        return next(list(block) for block in blocks if statement in block)


@lru_cache(maxsize=128)
def variables_of(function: ast.AST) -> Variables:
    return Variables(function)


def is_within(inner: ast.expr, first: ast.stmt, last: ast.stmt | None = None) -> bool:
    """Whether it lies in the statements from `first` to `last`."""
    last = last or first
    end = last.end_lineno or 0, last.end_col_offset or 0
    return (first.lineno, first.col_offset) <= (inner.lineno, inner.col_offset) < end
