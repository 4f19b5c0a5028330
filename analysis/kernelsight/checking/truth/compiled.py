"""Branches on a tensor's data, which `torch.compile(fullgraph=True)` cannot put into one graph."""

from __future__ import annotations

import ast
import re

from kernelsight.checking.variables import variables_of
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import External
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Site
from kernelsight.interpreter.objects.functions import Function

_ASKS_FOR_THE_COMPILER = re.compile(r"is_\w*compiling")


def check_branch(frame: Frame, node: ast.expr) -> None:
    """`node` is a tensor whose truth is taken."""
    passed: list[Function] = []
    for outer in frame.stack():
        if outer.function is None:
            continue
        passed.append(outer.function)
        if decorator := _whole_graph_decorator(outer.function):
            # Such a question is left open, so the side that is only for eager runs is read too.
            if _is_branch(passed[0], node) and not any(
                _ASKS_FOR_THE_COMPILER.search(each.site.text) for each in passed
            ):
                text = Site(frame.module, node).text
                detail = f"`{text}` branches on a tensor's data, which `fullgraph=True` rejects"
                related = [Site(outer.module, decorator).note("compiled as one graph here")]
                frame.report(Fault("data-dependent-branch", detail, related=related), node)
            return


def _whole_graph_decorator(function: Function) -> ast.Call | None:
    for decorator in getattr(function.node, "decorator_list", ()):
        if isinstance(decorator, ast.Call) and any(
            each.arg == "fullgraph" and getattr(each.value, "value", None) is True
            for each in decorator.keywords
        ):
            callee = function.evaluate_outside(decorator.func)
            if isinstance(callee, External) and callee.name == "torch.compile":
                return decorator
    return None


def _is_branch(function: Function, node: ast.expr) -> bool:
    """The compiler turns an `assert` into an operator, and `not` alone does not jump."""
    around = [outer for outer, _ in variables_of(function.node).around(node)]
    if any(isinstance(outer, ast.Assert) for outer in around):
        return False
    user = next((outer for outer in around if not isinstance(outer, ast.UnaryOp)), None)
    return isinstance(user, ast.If | ast.IfExp | ast.While | ast.BoolOp)
