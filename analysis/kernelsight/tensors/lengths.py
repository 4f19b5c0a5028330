"""Lengths of two inputs that a function shows to be free to differ, by comparing them further on."""

from __future__ import annotations

import ast
from functools import lru_cache

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.values import Site
from kernelsight.sizes import Assumed, Assumption, Dim, Kind, Size, as_symbol


@lru_cache(maxsize=16)
def _comparisons(function: ast.AST) -> list[tuple[str, str, ast.Compare]]:
    """Of two variables, in tests that choose between ways to go on."""
    found = []
    for branch in ast.walk(function):
        if isinstance(branch, ast.If) and not any(isinstance(each, ast.Raise) for each in ast.walk(branch)):
            for node in ast.walk(branch.test):
                match node:
                    case ast.Compare(ast.Name(left), [ast.Lt() | ast.Gt() | ast.NotEq()], [ast.Name(right)]):
                        found.append((left, right, node))
    return found


def compared_later(frame: Frame, left: Dim, right: Dim) -> tuple[Assumption, ...] | None:
    """What their differing assumes. It is for audits, as the two places may serve different callers."""
    symbols = as_symbol(left), as_symbol(right)
    if frame.function is None or not all(each and each.kind is Kind.INPUT for each in symbols):
        return None
    for one, other, test in _comparisons(frame.function.node):
        values = frame.scope.get(one), frame.scope.get(other)
        sizes = {frame.facts.dim(each) for each in values if isinstance(each, Size)}
        if sizes == {left, right} and test.lineno > getattr(frame.node, "lineno", test.lineno):
            text = f"that {ast.unparse(test)}, which a later branch provides for"
            return (Assumption(Assumed.PRECONDITION, text, Site(frame.module, test)),)
    return None
