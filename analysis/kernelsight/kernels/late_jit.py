"""Kernels that are written as plain functions and given to `triton.jit` afterwards."""

from __future__ import annotations

import ast
import re

from kernelsight.interpreter.core.library import External
from kernelsight.interpreter.core.program import Program
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.functions import Function
from kernelsight.kernels.kernel import Kernel
from kernelsight.source.module import Module, per_module

_JIT = re.compile(r"\bjit\b")


@per_module
def _jit_calls(module: Module) -> dict[str, str]:
    """For each name that is the argument of a `jit(name)` or a `jit(...)(name)`, how `jit` is written."""
    found: dict[str, str] = {}
    for node in module.file.nodes_on_lines_with(_JIT):
        match node:
            case ast.Call(func=ast.Call(func=jit) | jit, args=[ast.Name(id=name), *_]):
                if getattr(jit, "attr", getattr(jit, "id", None)) == "jit":
                    found[name] = ast.unparse(jit)
    return found


def as_compiled(program: Program, function: Function) -> Val:
    """The kernel that the file makes of a function, or else the function."""
    jit = _jit_calls(function.module).get(function.name)
    if jit is None:
        return function
    decorator = function.evaluate_outside(ast.parse(jit, mode="eval").body)
    if not isinstance(decorator, External) or decorator.name != "triton.jit":
        return function
    final = program.global_value(function.module, function.name)
    if isinstance(final, Kernel) and final.node is function.node:
        return final
    return Kernel(function, None).under(None)
