"""Calls whose whole effect is in a result that the code drops."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Val
from kernelsight.passes.code import file_of, nodes_in, parent, peek
from kernelsight.sizes import UNINTENDED


def check_kept(frame: Frame, what: str, original: ast.expr | None, field: str = "") -> None:
    """`what` leaves `original` as it was. `field` is the part of its result that should replace that."""
    call = frame.node
    if (
        original is None
        or frame.module is not frame.run.module
        or not isinstance(parent(frame.site), ast.Expr)
    ):
        return
    root = next((node.id for node in ast.walk(original) if isinstance(node, ast.Name)), None)
    scope = frame.function or file_of(frame.module)
    is_used_later = any(
        node.id == root and node.lineno > getattr(call, "end_lineno", 0) for node in nodes_in(scope, ast.Name)
    )
    # Otherwise the call only shows that the pass does not crash.
    if not is_used_later and root != "self":
        return
    name = frame.module.file.segment(original)
    is_target = isinstance(original, ast.Name) or (root == "self" and isinstance(original, ast.Attribute))
    # Later code may want the original, as a test does that compares the two.
    assigned = f"{name} = {frame.site.text}{field}"
    fix = frame.site.fix(f"Assign it to `{name}`", assigned, safe=False) if is_target else None
    detail = f"the result of {what} is dropped, and `{name}` stays as it was"
    frame.report(Fault("discarded-result", detail, UNINTENDED, fix=fix), call)


def observe_call(frame: Frame, node: ast.Call, callee: Val, arguments: Arguments) -> None:
    match node.func:
        case ast.Attribute(program, "run_decompositions") if isinstance(peek(frame, program), Opaque):
            check_kept(frame, "`run_decompositions`", program)
