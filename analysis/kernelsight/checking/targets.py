"""The definitions of a file that can be named as targets."""

from __future__ import annotations

import ast
from typing import Literal

from kernelsight.checking.analysis import Analysis
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.classes import Class
from kernelsight.kernels.kernel import Kernel
from kernelsight.passes import is_pass_class
from kernelsight.results import Definition, UsageError
from kernelsight.source.file import lines_of
from kernelsight.source.module import Module


def definitions_of(analysis: Analysis) -> list[tuple[Definition, range]]:
    """Each definition with the lines that it covers, outer ones first."""
    found = []
    for name, node in analysis.module.definitions.items():
        definition = Definition(
            name, _kind(node, analysis.values.get(node)), analysis.module.file.name_span(node)
        )
        found.append((definition, lines_of(node)))
    return sorted(found, key=lambda pair: pair[1].start)


def _kind(node: ast.AST, value: Val) -> Literal["kernel", "function", "module", "pass", "class"]:
    if not isinstance(node, ast.ClassDef):
        return "kernel" if isinstance(value, Kernel) else "function"
    if isinstance(value, Class) and any(base.name == "Module" for base in value.classes()):
        return "module"
    return "pass" if is_pass_class(value) else "class"


def require_definition(module: Module, name: str) -> ast.AST:
    if name not in module.definitions:
        from difflib import get_close_matches

        close = get_close_matches(name, list(module.definitions), 1)
        raise UsageError(
            f"{module.path.name} defines no {name!r}" + (f"; did you mean {close[0]!r}?" if close else "")
        )
    return module.definitions[name]
