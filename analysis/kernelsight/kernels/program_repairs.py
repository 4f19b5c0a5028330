"""Quick fixes for how a kernel's programs share their work. Each gives None where it cannot edit the code."""

from __future__ import annotations

import ast
from dataclasses import replace

from kernelsight.interpreter.core.values import Site
from kernelsight.results import Edit, Fix

_ZEROED = {"empty": "zeros", "empty_like": "zeros_like", "new_empty": "new_zeros"}


def at_run_time(parameter: Site) -> Fix | None:
    """Not safe: the kernel may use the parameter where only a constant will do."""
    if not isinstance(parameter.node, ast.arg):
        return None
    name = parameter.node.arg
    return parameter.fix(f"Pass {name} at run time", name, safe=False)


def zeroed(allocation: Site) -> Fix | None:
    """Not safe: zero is right for a sum, and may only hide the fault elsewhere."""
    callee = allocation.node.func if isinstance(allocation.node, ast.Call) else None
    if not isinstance(callee, ast.Attribute) or callee.attr not in _ZEROED:
        return None
    span, name = allocation.module.file.span(callee), _ZEROED[callee.attr]
    edit = Edit(replace(span, line=span.end_line, column=span.end_column - len(callee.attr)), name)
    return Fix(f"Allocate with {name}", (edit,), safe=False)
