"""Values that are assigned and never read.

Most are harmless leftovers. A warning needs a sign that the value was meant to be used.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from kernelsight.checking.variables import Variables, is_within
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Site
from kernelsight.sizes import PRECONDITION, UNINTENDED
from kernelsight.source.module import Module

_LEAVING = (ast.Break, ast.Continue)
_UNSEEN_READERS = (ast.Global, ast.Nonlocal, ast.Try, ast.FunctionDef, ast.ClassDef)

Guard = tuple[str, bool]


def unread_values(module: Module, variables: Variables) -> Iterator[Fault]:
    if "locals" in variables.reads or any(isinstance(each, _UNSEEN_READERS) for each in variables.statements):
        return
    for statement in variables.statements:
        match statement:
            case ast.Assign([ast.Name(name)]) if variables.reads[name] and not name.startswith("_"):
                fault = _overwritten(module, variables, statement, name)
                if fault := fault or _used_on_other_branch(module, variables, statement, name):
                    yield fault


def _is_computed(value: ast.expr) -> bool:
    return any(isinstance(node, ast.Call | ast.Subscript | ast.BinOp) for node in ast.walk(value))


def _overwritten(module: Module, variables: Variables, statement: ast.Assign, name: str) -> Fault | None:
    reads = variables.reads[name]
    if len(variables.stores[name]) < 2 or any(is_within(read, statement) for read in reads):
        return None
    block = variables.block_of(statement)
    position = block.index(statement)
    stores = (store for store in variables.stores[name] if store.lineno < statement.lineno)
    store = max(stores, key=lambda each: each.lineno, default=None)
    earlier = next((each for each in block[:position] if store and is_within(store, each)), None)
    if not isinstance(earlier, ast.Assign) or len(earlier.targets) > 1 or not _is_computed(earlier.value):
        return None
    following = block[block.index(earlier) + 1]
    if any(is_within(read, following, statement) for read in reads) or any(
        isinstance(node, _LEAVING)
        for each in block[block.index(following) : position]
        for node in ast.walk(each)
    ):
        return None
    detail = f"`{name}` is overwritten before its value from line {earlier.lineno} is read"
    related = [Site(module, earlier).note("this value is lost")]
    for neighbour in (block[position - 1], *block[position + 1 : position + 2]):
        if other := _miscopied(statement, name, neighbour):
            detail += f", by a copy of line {neighbour.lineno} that reads `{other}` and assigns `{name}`"
            return Fault("unread-value", detail, UNINTENDED, related=related, node=statement)
    if not isinstance(earlier.targets[0], ast.Name):
        return None  # Unpacking has to name what it does not need.
    precondition = f"the first value of `{name}` is not needed"
    return Fault(
        "unread-value", detail, PRECONDITION, related=related, node=statement, precondition=precondition
    )


def _miscopied(statement: ast.Assign, name: str, neighbour: ast.stmt) -> str | None:
    """The `b` of a statement `a = f(b)` that stands beside the update `b = f(b)`, or `a = f(a)`."""
    match neighbour:
        case ast.Assign([ast.Name(updated)], value):
            model = re.split(rf"(?<![\w.]){updated}\b", ast.unparse(value))
        case _:
            return None
    if len(model) < 2 or not _is_computed(value):
        return None
    pattern = re.escape(model[0]) + r"(\w+)" + r"\1".join(map(re.escape, model[1:]))
    written = statement.value
    sides = (written.body, written.orelse) if isinstance(written, ast.IfExp) else ()
    found = (re.fullmatch(pattern, ast.unparse(each)) for each in (written, *sides))
    other = next((each[1] for each in found if each), None)
    return other if updated in (name, other) else None


def _used_on_other_branch(
    module: Module, variables: Variables, statement: ast.Assign, name: str
) -> Fault | None:
    branch = variables.parents[statement]
    if not isinstance(branch, ast.If):
        return None
    if any(is_within(read, branch) for read in variables.reads[name]) or not _is_computed(statement.value):
        return None
    ruled_out = {(test, not holds) for test, holds in _guards(variables, statement)}
    for read in variables.reads[name]:
        if not ruled_out:
            return None
        ruled_out &= set(_guards(variables, read))
    if not ruled_out:
        return None
    test, holds = min(ruled_out)
    needed, here = ("true", "false") if holds else ("false", "true")
    detail = f"`{name}` is computed here when `{test}` is {here}, but only read when that is {needed}"
    related = [Site(module, read).note("read here") for read in variables.reads[name]]
    # A test that exists only for this assignment shows that its author wanted the value.
    assumes = UNINTENDED if branch.body == [statement] else PRECONDITION
    precondition = f"`{name}` is not needed when `{test}` is {here}"
    return Fault("unread-value", detail, assumes, related=related, node=statement, precondition=precondition)


def _guards(variables: Variables, node: ast.AST) -> Iterator[Guard]:
    """The tests around a node that have one answer throughout the function."""
    for outer, child in variables.around(node):
        if isinstance(outer, ast.If) and child is not outer.test:
            for test, holds in _parts(outer.test, child in outer.body):
                if _is_steady(variables, test):
                    yield ast.unparse(test), holds


def _parts(test: ast.expr, holds: bool) -> Iterator[tuple[ast.expr, bool]]:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        yield from _parts(test.operand, not holds)
    elif isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) == holds:
        for value in test.values:
            yield from _parts(value, holds)
    else:
        yield test, holds


def _is_steady(variables: Variables, test: ast.expr) -> bool:
    for node in ast.walk(test):
        if isinstance(node, ast.Call | ast.Subscript):
            return False
        if isinstance(node, ast.Name):
            uses = (variables.parents[read] for read in variables.reads[node.id])
            attribute = getattr(variables.parents[node], "attr", None)
            if variables.stores[node.id] or any(
                isinstance(use, ast.Attribute)
                and (attribute is None or (use.attr == attribute and isinstance(use.ctx, ast.Store)))
                for use in uses
            ):
                return False
    return True
