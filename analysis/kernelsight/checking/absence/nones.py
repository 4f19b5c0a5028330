"""None, and variables without a value, on a path that a layer is sure to take."""

from __future__ import annotations

import ast

from kernelsight.checking.absence.attributes import setters_of
from kernelsight.checking.absence.paths import entry_method, is_certain, is_left_to_subclasses, own_attribute
from kernelsight.interpreter.core.choices import Choice
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Site
from kernelsight.interpreter.objects.classes import Instance
from kernelsight.sizes import PRECONDITION, TRIAL, Assumption


def check_none(frame: Frame, node: ast.expr, use: str) -> None:
    """`node` gave None. `use` completes "it is ..."."""
    if is_certain(frame) and (assumes := _evidence(frame, node, use)):
        text = ast.unparse(node)
        detail = f"`{text}` is {use} here, but it is None"
        frame.report(Fault("none-used", detail, assumes, precondition=f"`{text}` is given"), node)


def _evidence(frame: Frame, node: ast.expr, use: str) -> Assumption | None:
    """None where it may only hold a place for what other code supplies."""
    owner, subject = frame.receiver, frame.run.subject
    if not frame.function or not subject or is_left_to_subclasses(frame, subject):
        return None
    is_building = entry_method(frame) == "__init__"
    if isinstance(node, ast.Name):
        if any(_sets_none(each, node.id) for each in ast.walk(frame.function.node)):
            return TRIAL
        if is_building:
            # A size or a config that defaults to None is mostly a required keyword.
            return TRIAL if use == "called" else PRECONDITION
    elif (name := own_attribute(node)) and isinstance(owner, Instance) and name in owner.attributes:
        is_final = is_building or set(setters_of(frame, owner, name)) == {"__init__"}
        if is_final:
            return TRIAL if use == "called" and _is_cleared_by_constructor(owner, name) else PRECONDITION
    return None


def _is_cleared_by_constructor(owner: Instance, name: str) -> bool:
    """Whether the constructor makes it None for some options only. If always, it waits to be replaced."""
    constructor = getattr(owner.cls.lookup("__init__"), "node", None)
    if not isinstance(constructor, ast.FunctionDef):
        return False
    settings = [each for each in ast.walk(constructor) if _assigns(each, f"self.{name}")]
    return any(_sets_none(each, f"self.{name}") for each in settings) and not all(
        isinstance(getattr(each, "value", None), ast.Constant) for each in settings
    )


def _assigns(node: ast.AST, target: str) -> bool:
    return isinstance(node, ast.Assign) and any(ast.unparse(each) == target for each in node.targets)


def _sets_none(node: ast.AST, target: str) -> bool:
    if not isinstance(node, ast.Assign):
        return False
    sides = (node.value.body, node.value.orelse) if isinstance(node.value, ast.IfExp) else (node.value,)
    is_none = any(isinstance(side, ast.Constant) and side.value is None for side in sides)
    return is_none and _assigns(node, target)


def check_name(frame: Frame, node: ast.Name) -> None:
    """A name that the function never assigns is left to linters."""
    if not frame.function or not is_certain(frame):
        return
    for each in ast.walk(frame.function.node):
        if isinstance(each, ast.Name) and each.id == node.id and isinstance(each.ctx, ast.Store):
            related = [Site(frame.module, each).note("this assignment is not reached")]
            detail = f"`{node.id}` is not assigned on this path"
            frame.report(Fault("unbound-under-option", detail, TRIAL, related=related), node)
            return


def check_cleared(frame: Frame, method: ast.FunctionDef, owner: Instance) -> None:
    """A method that leaves None in place of a layer which `forward` always calls."""
    forward = getattr(owner.cls.lookup("forward"), "node", None)
    cleared = [
        name
        for name, value in owner.attributes.items()
        if value is None or (type(value) is Choice and None in value.options())
    ]
    if not cleared or not isinstance(forward, ast.FunctionDef) or forward not in owner.cls.node.body:
        return
    for call in _unconditional_calls(forward):
        if (name := own_attribute(call.func)) and name in cleared:
            stores = [each for each in ast.walk(method) if _assigns(each, f"self.{name}")]
            is_replaced = set(setters_of(frame, owner, name)) - {"__init__", "<outside>", method.name}
            if len(stores) == 1 and _sets_none(stores[0], f"self.{name}") and not is_replaced:
                related = [Site(frame.module, call).note("it is called here")]
                detail = f"`self.{name}` becomes None here, but `forward` always calls it"
                advice = "Put `nn.Identity()` in its place, or test it in `forward`."
                frame.report(Fault("none-used", detail, TRIAL, related=related, advice=advice), stores[0])


def _unconditional_calls(function: ast.FunctionDef) -> list[ast.Call]:
    calls: list[ast.Call] = []
    for statement in function.body:
        nodes = list(ast.walk(statement))
        is_simple = isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr | ast.Return)
        if is_simple and not any(isinstance(each, ast.IfExp | ast.BoolOp) for each in nodes):
            calls += [each for each in nodes if isinstance(each, ast.Call)]
        if any(isinstance(each, ast.Return | ast.Raise | ast.Assert) for each in nodes):
            break
    return calls
