"""`node.op`, and the check that it is only compared with what it can be."""

from __future__ import annotations

import ast
from difflib import get_close_matches

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Site, Val
from kernelsight.passes.assumptions import Assumptions
from kernelsight.passes.code import nodes_in, parent
from kernelsight.passes.operators.narrowing import holder_of
from kernelsight.passes.operators.values import Operator
from kernelsight.sizes import UNINTENDED

OPCODES = ("placeholder", "get_attr", "call_function", "call_method", "call_module", "output")
# The head of a graph's list of nodes has this one.
_SENTINEL = "root"


class Opcode(Opaque):
    __slots__ = ()

    def binary(self, frame: Frame, operator: str, other: Val, reflected: bool) -> Val:
        if operator in ("eq", "ne"):
            check_opcode(frame, other)
        return NotImplemented


def observe_comparison(frame: Frame, test: ast.cmpop, left: Val, right: Val) -> Val:
    """`op` and `target` taken for each other."""
    if isinstance(test, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
        for field, other in ((left, right), (right, left)):
            if isinstance(field, Opcode) and isinstance(other, Operator):
                detail, meant = f"`op` is a string such as 'call_function', never `{other.label}`", "target"
            elif type(other) is str and other.startswith("call_") and other in OPCODES:
                if not holder_of(frame, field, "target"):
                    continue
                detail, meant = f"{other!r} is a node's `op`, never its `target`", "op"
            else:
                continue
            frame.report(Fault("unknown-node-op", detail, UNINTENDED, advice=f"Compare `{meant}` with it."))
    return NotImplemented


def check_opcode(frame: Frame, written: Val, assumes: Assumptions = (UNINTENDED,)) -> None:
    """A comparison with an unknown opcode runs, whereas making a node with one fails."""
    if type(written) is not str or written in (*OPCODES, _SENTINEL):
        return
    close = get_close_matches(written.lower(), OPCODES, 1, 0.7)
    constants = [each for each in ast.walk(frame.node) if isinstance(each, ast.Constant)]
    # A table may hold other things too, and a spare entry beside the right one does no harm.
    is_table = any(isinstance(each, ast.In | ast.NotIn) for each in getattr(frame.node, "ops", ()))
    literal = next((Site(frame.module, each) for each in constants if each.value == written), None)
    if is_table and (not close or close[0] in _beside(frame, written, constants if literal else None)):
        return
    fix = (
        literal.fix(f"Change it to `{close[0]}`", f'"{close[0]}"', safe=False) if literal and close else None
    )
    advice = f"Did you mean `{close[0]}`?" if close else None
    frame.report(
        Fault("unknown-node-op", f"no node's `op` is {written!r}", assumes, advice=advice, fix=fix),
        _pattern(frame, written),
    )


def _pattern(frame: Frame, written: str) -> ast.AST | None:
    """The `case` that has this string, if the subject of a `match` is being compared."""
    statement = frame.node if isinstance(frame.node, ast.Match) else parent(frame.site)
    patterns = (
        nodes_in(Site(frame.module, statement), ast.MatchValue) if isinstance(statement, ast.Match) else []
    )
    return next((each for each in patterns if getattr(each.value, "value", None) == written), None)


def _beside(frame: Frame, written: str, constants: list[ast.Constant] | None) -> list[object]:
    """The other entries of a table: those written in the test, or else in the literal that holds this one."""
    if constants is not None:
        return [each.value for each in constants]
    for node in ast.walk(frame.module.file.tree):
        entries = [getattr(each, "value", None) for each in getattr(node, "keys", getattr(node, "elts", ()))]
        if written in entries:
            return entries
    return []
