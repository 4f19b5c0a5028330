"""Quick fixes for the flag through which a pass says that it has edited the graph."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.values import Site
from kernelsight.interpreter.objects.functions import Function
from kernelsight.passes.code import ancestors, enclosing, last_name, nodes_in, stores_of
from kernelsight.passes.repairs import after, is_plain_step, line_after, line_before
from kernelsight.results import Fix


def raising(function: Function, edit: Site, name: str) -> Fix | None:
    """Set the flag just after an edit."""
    is_safe = is_plain_step(edit) and enclosing(edit, ast.FunctionDef) is function.node
    return line_after(edit, f"{name} = True", safe=is_safe)


def accumulating(function: Function, assignment: ast.Assign, name: str) -> Fix | None:
    """Keep the flag's earlier value in an assignment, and give it one if it has none."""
    targets = [last_name(target) for target in assignment.targets]
    if targets != [name] or isinstance(assignment.value, ast.Constant):
        return None
    site, title = Site(function.module, assignment), "Keep earlier edits"
    loops = [Site(site.module, each) for each in ancestors(site) if isinstance(each, ast.For | ast.While)]
    edits = (after(site.module.file.span(assignment.value), f" or {name}"),)
    # A loop that reads the flag wants the outcome of one round, not of all so far.
    is_read = any(
        each.id == name and type(each.ctx) is ast.Load for loop in loops for each in nodes_in(loop, ast.Name)
    )
    if start := _earlier_value(site, name):
        is_raised = isinstance(start, ast.Constant) and bool(start.value)
        return Fix(title, edits, safe=not is_read and not is_raised)
    if not loops or name in function.signature.parameters or nodes_in(function, ast.Global, ast.Nonlocal):
        return None
    is_only = len(stores_of(function, name)) == 1
    lowered = line_before(loops[-1], f"{name} = False", safe=False)
    return lowered and Fix(title, (*lowered.edits, *edits), safe=is_only and not is_read)


def _earlier_value(site: Site, name: str) -> ast.expr | None:
    """What the nearest assignment that always runs before a statement gives to a variable."""
    inner = site.node
    for outer in ancestors(site):
        blocks = (getattr(outer, field, ()) for field in ("body", "orelse", "finalbody"))
        block = next((each for each in blocks if inner in each), [inner])
        for statement in reversed(block[: block.index(inner)]):
            match statement:
                case ast.Assign([ast.Name(target)], value) | ast.AnnAssign(ast.Name(target), value=value):
                    if target == name and value:
                        return value
        if isinstance(outer, ast.FunctionDef):
            break
        inner = outer
    return None
